//! Prepares the data that is compiled in.

use std::io;
use std::path::PathBuf;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg_attr(not(feature = "recognisers"), expect(unused_variables, reason = "such a build has no data"))]
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    #[cfg(feature = "recognisers")]
    std::fs::write(out.join("plans.tsv"), plans())?;
    #[cfg(feature = "builtin-tables")]
    for name in ["names", "pii"] {
        println!("cargo::rerun-if-changed=tables/{name}.fsner");
        let table = std::fs::File::open(format!("tables/{name}.fsner"))?;
        let mut compressed = flate2::read::DeflateEncoder::new(table, flate2::Compression::default());
        io::copy(&mut compressed, &mut std::fs::File::create(out.join(format!("{name}.deflate")))?)?;
    }
    Ok(())
}

/// What the recogniser of phone numbers needs of libphonenumber's numbering plans. At run time, the `phonenumber` crate
/// would load every country's at once.
///
/// A row for each region and set of lengths, sorted by calling code: the code, the trunk prefix, the lengths as a bit
/// set, the pattern of all the region's numbers, and that of its numbers of these lengths.
#[cfg(feature = "recognisers")]
fn plans() -> String {
    use phonenumber::Type::*;
    use phonenumber::metadata::{DATABASE, Descriptor};

    let pattern = |kind: &Descriptor| kind.national_number().as_str().replace(char::is_whitespace, "");
    let mut regions = Vec::from_iter((1..1000u16).filter_map(|code| DATABASE.by_code(&code)).flatten());
    regions.sort_by_key(|region| (region.country_code(), !region.is_main_country_for_code()));
    let mut rows = String::new();
    for region in regions {
        let mut by_lengths = std::collections::BTreeMap::<u32, Vec<String>>::new();
        let kinds = [FixedLine, Mobile, TollFree, PremiumRate, SharedCost, PersonalNumber, Voip, Pager, Uan, Voicemail];
        for kind in kinds.into_iter().filter_map(|kind| region.descriptors().get(kind)) {
            let patterns = by_lengths.entry(kind.possible_length().iter().map(|length| 1 << length).sum()).or_default();
            patterns.extend(Some(pattern(kind)).filter(|pattern| !patterns.contains(pattern)));
        }
        let (code, trunk) = (region.country_code(), region.national_prefix().unwrap_or_default());
        let general = pattern(region.descriptors().general());
        for (lengths, patterns) in by_lengths {
            rows += &format!("{code}\t{trunk}\t{lengths}\t{general}\t{}\n", patterns.join("|"));
        }
    }
    rows
}
