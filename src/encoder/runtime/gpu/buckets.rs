//! The few fixed batch shapes that a GPU sees, so that each is warmed, captured or compiled once.

/// The subwords in the small bucket of each length, which serves a lone text, and in the large one.
const SMALL: usize = 256;
const LARGE: usize = 4096;

/// A padded batch's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bucket {
    pub rows: usize,
    pub length: usize,
}

/// Windows that run together.
#[derive(Debug, PartialEq)]
pub(super) struct Group {
    pub bucket: usize,
    pub windows: Vec<usize>,
}

/// For each length up to `window`, a small bucket and then a large one.
pub(super) fn buckets(window: usize) -> Vec<Bucket> {
    let lengths = [16, 32, 64, 128, 256].into_iter().filter(|&length| length < window).chain([window]);
    lengths.flat_map(|length| [SMALL, LARGE].map(|size| Bucket { rows: (size / length).max(1), length })).collect()
}

pub(super) fn is_large(bucket: usize) -> bool {
    bucket % 2 == 1
}

/// Groups windows, given with their lengths. A window's padded length depends on that window alone.
pub(super) fn plan(buckets: &[Bucket], windows: impl Iterator<Item = (usize, usize)>, large: bool) -> Vec<Group> {
    let mut by_length = vec![Vec::new(); buckets.len() / 2];
    for (window, length) in windows {
        by_length[buckets.partition_point(|bucket| bucket.length < length) / 2].push(window);
    }
    let mut groups = Vec::new();
    for (small, windows) in (0..).step_by(2).zip(&by_length) {
        let mut rest = &windows[..];
        while !rest.is_empty() {
            let bucket = small + usize::from(large && rest.len() > 2 * buckets[small].rows);
            let (now, later) = rest.split_at(rest.len().min(buckets[bucket].rows));
            groups.push(Group { bucket, windows: now.to_vec() });
            rest = later;
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_window_runs_once_in_the_shortest_bucket_that_holds_it() {
        let mut random = fastrand::Rng::with_seed(6);
        for round in 0..200 {
            let (window, large) = (random.usize(64..=512), round % 2 == 0);
            let lengths: Vec<usize> = (0..random.usize(0..900)).map(|_| random.usize(3..=window)).collect();
            let (buckets, mut runs) = (buckets(window), vec![0; lengths.len()]);
            for Group { bucket, windows } in plan(&buckets, lengths.iter().copied().enumerate(), large) {
                assert!((1..=buckets[bucket].rows).contains(&windows.len()) && (large || !is_large(bucket)));
                for window in windows {
                    runs[window] += 1;
                    let shortest = buckets.iter().map(|bucket| bucket.length).find(|&n| n >= lengths[window]);
                    assert_eq!(Some(buckets[bucket].length), shortest);
                }
            }
            assert!(runs.iter().all(|&count| count == 1));
        }
    }

    #[test]
    fn a_lone_text_takes_a_small_bucket_and_a_crowd_a_large_one() {
        let buckets = buckets(128);
        assert_eq!(plan(&buckets, [(0, 20)].into_iter(), true), [Group { bucket: 2, windows: vec![0] }]);
        let crowd = plan(&buckets, (0..130).map(|window| (window, 20)), true);
        assert_eq!(
            crowd.iter().map(|group| (group.bucket, group.windows.len())).collect::<Vec<_>>(),
            [(3, 128), (2, 2)]
        );
    }
}
