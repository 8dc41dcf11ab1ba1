//! Measures each kernel that this processor has, on random weights of the default encoder's sizes: its products as a
//! share of the processor's peak for those instructions, and whole layers.
//!
//!     cargo bench -p fsner-kernels

use std::hint::black_box;
use std::time::Instant;

use fsner_kernels::{Buffers, Ends, IntMatrix, Kernel, Layer, Norm, Product, Stack};

const WIDTH: usize = 384;
const UNITS: usize = 1024;
const LAYERS: usize = 4;
/// For each subword.
const MULTIPLICATIONS: usize = LAYERS * (4 * WIDTH + 2 * UNITS) * WIDTH;

/// Weights and bytes spread about as the built-in encoders' do.
fn product(kernel: Kernel, outputs: usize, inputs: usize, parts: usize) -> Product {
    let weight = || (0..4).map(|_| fastrand::i8(-15..=15)).sum();
    let parts = Vec::from_iter((0..parts).map(|_| Vec::from_iter((0..outputs * inputs).map(|_| weight())).into()));
    let maps = vec![[2e-4, 0.0]; outputs * parts.len()];
    Product::new(kernel, vec![[12.0, 0.5]; inputs], IntMatrix::new(parts, inputs), maps)
}

fn stack(kernel: Kernel) -> Stack {
    let norm = || Norm { gain: vec![1.0; WIDTH], bias: vec![0.0; WIDTH], epsilon: 1e-12 };
    let layer = |_| Layer {
        qkv: product(kernel, WIDTH, WIDTH, 3),
        attn_out: product(kernel, WIDTH, WIDTH, 1),
        attn_norm: norm(),
        ffn_up: product(kernel, UNITS, WIDTH, 1),
        ffn_down: product(kernel, WIDTH, UNITS, 1),
        ffn_norm: norm(),
    };
    Stack { layers: (0..LAYERS).map(layer).collect(), averaged: vec![3, 4], head_size: 32, kernel }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The multiplications a second of the kernel's own instructions, on registers alone.
#[cfg(target_arch = "x86_64")]
fn peak(kernel: Kernel) -> Option<f64> {
    const TURNS: usize = 100_000;
    macro_rules! rate {
        ($lanes:literal, $($instruction:literal),+) => {
            // SAFETY: the kernel is available, so its instructions are. Only registers are touched.
            Some((TURNS * 12 * $lanes) as f64 / seconds(|| unsafe {
                std::arch::asm!(
                    "2:", ".irp n,0,1,2,3,4,5,6,7,8,9,10,11", $($instruction,)+ ".endr", "dec rcx", "jnz 2b", "vzeroupper",
                    inout("rcx") TURNS => _, clobber_abi("C"), options(nomem, nostack, raw),
                );
            }))
        };
    }
    match kernel.name {
        "AVX-512 VNNI" => rate!(64, r"vpdpbusd zmm\n, zmm14, zmm15"),
        "AVX-VNNI" => rate!(32, r"{vex} vpdpbusd ymm\n, ymm14, ymm15"),
        "AVX-512" => rate!(64, "vpmaddubsw zmm13, zmm14, zmm15", r"vpaddw zmm\n, zmm\n, zmm13"),
        "AVX2" => rate!(32, "vpmaddubsw ymm13, ymm14, ymm15", r"vpaddw ymm\n, ymm\n, ymm13"),
        _ => None,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn peak(_: Kernel) -> Option<f64> {
    None
}

fn main() {
    fastrand::seed(1);
    println!("{:24} {:>9} {:>12} {:>18} {:>16}", "", "subwords", "layers, µs", "products, of peak", "layers, of peak");
    for kernel in Kernel::available() {
        let (stack, mut buffers) = (stack(kernel), Buffers::default());
        for starts in [&[0, 13][..], &[0, 21], &[0, 12, 45, 63, 110, 119, 144]] {
            let subwords = starts[starts.len() - 1] as usize;
            let embedded = Vec::from_iter((0..subwords * WIDTH).map(|_| 3.4 * (fastrand::f32() - 0.5)));
            let [mut times, mut products, mut layers] = [(); 3].map(|()| Vec::new());
            for _ in 0..51 {
                let (mut states, peak) = (embedded.clone(), peak(kernel).unwrap_or(f64::NAN));
                let share = |seconds: f64| 100.0 * (subwords * MULTIPLICATIONS) as f64 / seconds / peak;
                times.push(seconds(|| stack.run(starts, Ends::Wanted, black_box(&mut states), &mut buffers)));
                layers.push(share(times[times.len() - 1]));
                products.push(share(seconds(|| stack.repeat_products(black_box(&mut buffers)))));
            }
            let [time, products, layers] = [times, products, layers].map(median);
            println!("{:24} {subwords:9} {:12.0} {products:17.0}% {layers:15.0}%", kernel.name, time * 1e6);
        }
    }
}
