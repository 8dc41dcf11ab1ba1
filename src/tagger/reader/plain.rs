//! The reader of tables that take each text as it is.

use super::Buffers;
use crate::Result;
use crate::spans::Verdict;
use crate::tagger::guesser::Part;
use crate::tagger::{Block, Model};

pub(super) fn split(model: &Model, buffers: &mut Buffers, block: &mut Block, whole: Part) -> Result<()> {
    match buffers.guesser.ask_whole(model, whole, block.text(whole.text), 0, block)? {
        true => guess(model, buffers, block, whole),
        false => Ok(()),
    }
}

pub(super) fn guess(model: &Model, buffers: &mut Buffers, block: &mut Block, whole: Part) -> Result<()> {
    let (Buffers { guesser, findings, finisher, stats, .. }, text) = (buffers, block.text(whole.text));
    stats.count(guesser.source);
    // Familiar lines must not vouch for a stranger among them.
    let unfamiliar = guesser.is_unfamiliar_from(model, 0) || guesser.has_unfamiliar_line(model, text);
    findings.start_with(guesser.candidates());
    finisher.recognise(model, text, findings);
    finisher.answer(model, findings, Verdict { exact: None, unfamiliar, pattern: 0 }, block, whole.text);
    Ok(())
}
