//! Which settings does the `fitted` method use? They were chosen on held-out data: see `docs/accuracy.md`.

use crate::Profile;
use crate::table::Transitions;

pub(crate) fn k(name: &str, default: f32) -> f32 {
    std::env::var(format!("K_{name}")).map_or(default, |value| value.parse().unwrap())
}

pub(super) struct Settings {
    pub steps: usize,
    pub l2: f32,
    /// A unit weighs its tag's count to the power of minus this.
    pub balance: f32,
    /// The value of the feature that is always present.
    pub bias: f32,
    /// The length of a unit's own vector, and its neighbours' as a share of that.
    pub vector: f32,
    pub neighbours: f32,
    /// The value of each [`Group`](crate::score::features::Group) of surface features.
    pub groups: [f32; 10],
    /// See [`Ties`](super::ties::Ties).
    pub tie_label: f32,
    pub tie_position: f32,
    pub tie_name: f32,
    /// The log-odds of a cut at each [`Seam`](crate::score::features::Seam) of a log line, before any example.
    pub seams: [f32; 4],
    pub transitions: Transitions,
}

impl Settings {
    pub fn of(profile: Profile, has_vectors: bool) -> Self {
        let s = match profile {
            Profile::Prose => Self {
                steps: 40,
                l2: 0.02,
                balance: 0.5,
                bias: 0.5,
                vector: 1.0,
                neighbours: 0.5,
                groups: [0.6, 0.3, 0.2, 0.2, 0.35, 0.2, 0.15, 0.0, 0.15, 0.0],
                tie_label: 1.0,
                tie_position: 0.3,
                tie_name: 0.3,
                seams: [0.0; 4],
                transitions: Transitions { begin: -0.7, stay: 1.0, adjoin: -0.5, cut: 1.0, slope: 1.0, shift: 0.0 },
            },
            Profile::Logs => Self {
                steps: 60,
                l2: 0.1,
                balance: 0.0,
                bias: 1.0,
                vector: 2.0,
                neighbours: 0.5,
                groups: [1.0, 1.0, 0.7, 1.0, 1.0, 1.0, 1.0, 0.8, 0.7, 1.0],
                tie_label: 1.0,
                tie_position: 0.0,
                tie_name: 0.0,
                seams: [2.0, -7.0, -6.0, -3.0],
                transitions: Transitions { begin: 0.0, stay: 0.0, adjoin: -3.0, cut: 1.5, slope: 1.0, shift: 0.0 },
            },
        };
        let _ = has_vectors;
        let t = s.transitions;
        Self {
            steps: k("steps", s.steps as f32) as usize,
            l2: k("l2", s.l2),
            balance: k("balance", s.balance),
            bias: k("bias", s.bias),
            vector: k("vector", s.vector),
            neighbours: k("neighbours", s.neighbours),
            groups: std::array::from_fn(|g| k(&format!("g{g}"), s.groups[g])),
            tie_label: k("tl", s.tie_label),
            tie_position: k("tp", s.tie_position),
            seams: std::array::from_fn(|g| k(&format!("s{g}"), s.seams[g])),
            tie_name: k("tn", s.tie_name),
            transitions: Transitions {
                begin: k("begin", t.begin),
                stay: k("stay", t.stay),
                adjoin: k("adjoin", t.adjoin),
                cut: k("cut", t.cut),
                slope: k("slope", t.slope),
                shift: k("shift", t.shift),
            },
        }
    }
}
