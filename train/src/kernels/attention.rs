//! Self-attention over sentences that are packed end to end, with no padding.

use super::matmul::{Matrix, Precision, add_product};
use super::rows::{LANES, softmax, softmax_backward};

/// Multi-head self-attention over packed sentences. Its input has a row for each subword: queries, keys, then values.
pub struct Attention<'a> {
    pub lengths: &'a [usize],
    pub hidden_size: usize,
    pub heads: usize,
}

/// One head of one sentence.
struct Head {
    len: usize,
    /// The length of a row of shares: `len`, rounded up to whole vectors.
    stride: usize,
    /// Where its queries start in the input.
    input: usize,
    /// Where it starts in the output.
    output: usize,
}

impl Attention<'_> {
    fn each_head(&self) -> impl Iterator<Item = Head> {
        let starts = self.lengths.iter().scan(0, |next, &len| Some((std::mem::replace(next, *next + len), len)));
        starts.flat_map(move |(start, len)| {
            (0..self.hidden_size).step_by(self.width()).map(move |column| Head {
                len,
                stride: len.next_multiple_of(LANES),
                input: start * 3 * self.hidden_size + column,
                output: start * self.hidden_size + column,
            })
        })
    }

    fn width(&self) -> usize {
        self.hidden_size / self.heads
    }

    fn scale(&self) -> f32 {
        (self.width() as f32).sqrt().recip()
    }

    /// A head's queries, keys and values, each [len, width].
    fn parts<'b>(&self, input: &'b [f32], head: &Head) -> [Matrix<'b>; 3] {
        let part = |at| {
            Matrix::strided(&input[head.input + at * self.hidden_size..], head.len, self.width(), 3 * self.hidden_size)
        };
        [0, 1, 2].map(part)
    }

    /// The output [subwords, hidden], and every head's attention shares, which `backward` needs.
    pub fn forward(&self, input: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let mut output = vec![0.0; input.len() / 3];
        let mut all_shares = vec![0.0; self.each_head().map(|head| head.len * head.stride).sum()];
        let mut rest = all_shares.as_mut_slice();
        for head in self.each_head() {
            let shares;
            (shares, rest) = rest.split_at_mut(head.len * head.stride);
            let [queries, keys, values] = self.parts(input, &head);
            add_product(shares, head.stride, queries, keys.t(), Precision::F32);
            softmax(shares, head.len, head.stride, self.scale());
            let shares = Matrix::strided(shares, head.len, head.len, head.stride);
            add_product(&mut output[head.output..], self.hidden_size, shares, values, Precision::F32);
        }
        (output, all_shares)
    }

    /// The gradient of the input, given that of the output.
    pub fn backward(&self, input: &[f32], mut all_shares: &[f32], of_output: &[f32]) -> Vec<f32> {
        let mut of_input = vec![0.0; input.len()];
        let mut of_scores = Vec::new();
        for head in self.each_head() {
            let shares;
            (shares, all_shares) = all_shares.split_at(head.len * head.stride);
            let [queries, keys, values] = self.parts(input, &head);
            let of_output = Matrix::strided(&of_output[head.output..], head.len, self.width(), self.hidden_size);
            of_scores.clear();
            of_scores.resize(shares.len(), 0.0);
            add_product(&mut of_scores, head.stride, of_output, values.t(), Precision::F32);
            softmax_backward(&mut of_scores, shares, head.stride, self.scale());
            let [shares, of_scores] = [shares, &of_scores].map(|x| Matrix::strided(x, head.len, head.len, head.stride));
            let products = [(of_scores, keys), (of_scores.t(), queries), (shares.t(), of_output)];
            for (part, (a, b)) in products.into_iter().enumerate() {
                add_product(
                    &mut of_input[head.input + part * self.hidden_size..],
                    3 * self.hidden_size,
                    a,
                    b,
                    Precision::F32,
                );
            }
        }
        of_input
    }
}
