//! Fits a head by L2-regularised logistic regression. A rating is a point; a preference is the difference of two
//! (Bradley and Terry). There are far fewer reactions than features, so the weights are found as a sum of the points.

use crate::RewardHead;
use crate::head::logistic;

/// Against the summed loss, with points scaled to a length of about 1.
const PENALTY: f32 = 0.05;
const ITERATIONS: usize = 400;

/// What one reaction says about rows of the features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// Above 0 is liked.
    Rated {
        row: usize,
        weight: f32,
    },
    Preferred {
        chosen: usize,
        rejected: usize,
    },
}

/// A point that should score high. Its last coordinate is the bias's.
struct Point {
    coordinates: Vec<f32>,
    weight: f32,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vectors.
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The total weight of likes, and of dislikes.
fn class_weights(evidence: &[Evidence]) -> [f32; 2] {
    [1.0, -1.0].map(|sign| {
        let weight = |evidence: &Evidence| match *evidence {
            Evidence::Rated { weight, .. } => f32::max(sign * weight, 0.0),
            Evidence::Preferred { .. } => 0.0,
        };
        evidence.iter().map(weight).sum()
    })
}

/// Each feature's mean, and the factor that evens out its spread.
fn standardisation(features: &[Vec<f32>]) -> (Vec<f32>, Vec<f32>) {
    let (width, count) = (features[0].len(), features.len() as f32);
    let (mut means, mut variances) = (vec![0.0; width], vec![0.0; width]);
    for row in features {
        means.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / count);
    }
    for row in features {
        for ((variance, mean), value) in variances.iter_mut().zip(&means).zip(row) {
            *variance += (value - mean) * (value - mean) / count;
        }
    }
    // With few replies a spread can be tiny by luck. The floor keeps such a feature from drowning the rest.
    let floor = 0.05 * variances.iter().sum::<f32>() / width as f32 + 1e-8;
    (means, variances.iter().map(|variance| ((variance + floor) * width as f32).sqrt().recip()).collect())
}

/// The share of each point in the weights, by gradient descent with Nesterov's momentum.
fn solve(points: &[Point]) -> Vec<f32> {
    let count = points.len();
    let mut gram = vec![vec![0.0; count]; count];
    for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let product = dot(&points[i].coordinates, &points[j].coordinates);
        (gram[i][j], gram[j][i]) = (product, product);
    }
    // The trace bounds the curvature, so this step is always safe.
    let curvature = PENALTY + 0.25 * points.iter().enumerate().map(|(i, point)| point.weight * gram[i][i]).sum::<f32>();
    let conditioning = (curvature / PENALTY).sqrt();
    let momentum = (conditioning - 1.0) / (conditioning + 1.0);
    let (mut shares, mut ahead) = (vec![0.0; count], vec![0.0; count]);
    for _ in 0..ITERATIONS {
        let descend = |((point, row), share): ((&Point, &Vec<f32>), &f32)| {
            share + (point.weight * logistic(-dot(row, &ahead)) - PENALTY * share) / curvature
        };
        let next: Vec<f32> = points.iter().zip(&gram).zip(&ahead).map(descend).collect();
        ahead = next.iter().zip(&shares).map(|(next, last)| next + momentum * (next - last)).collect();
        shares = next;
    }
    shares
}

impl RewardHead {
    /// Likes alone, or dislikes alone, say nothing of what sets them apart.
    pub fn can_fit(evidence: &[Evidence]) -> bool {
        evidence.iter().any(|evidence| matches!(evidence, Evidence::Preferred { .. }))
            || class_weights(evidence).iter().all(|&weight| weight > 0.0)
    }

    pub fn fit(features: &[Vec<f32>], evidence: &[Evidence]) -> Option<Self> {
        if !Self::can_fit(evidence) {
            return None;
        }
        let (means, factors) = standardisation(features);
        let difference = |from: &[f32], to: &[f32], bias: f32| -> Vec<f32> {
            to.iter().zip(from).zip(&factors).map(|((to, from), factor)| (to - from) * factor).chain([bias]).collect()
        };
        // Likes and dislikes weigh the same in all, so a rater who mostly does one of them is still heard.
        let [likes, dislikes] = class_weights(evidence);
        let balanced = |weight: f32, class: f32| {
            if likes * dislikes > 0.0 { weight * (likes + dislikes) / (2.0 * class) } else { weight }
        };
        let point = |evidence: &Evidence| match *evidence {
            Evidence::Rated { row, weight } if weight > 0.0 => {
                Point { coordinates: difference(&means, &features[row], 1.0), weight: balanced(weight, likes) }
            }
            Evidence::Rated { row, weight } => {
                Point { coordinates: difference(&features[row], &means, -1.0), weight: balanced(-weight, dislikes) }
            }
            Evidence::Preferred { chosen, rejected } => {
                Point { coordinates: difference(&features[rejected], &features[chosen], 0.0), weight: 1.0 }
            }
        };
        let points: Vec<Point> = evidence.iter().map(point).collect();

        let mut solution = vec![0.0; means.len() + 1];
        for (point, share) in points.iter().zip(solve(&points)) {
            solution.iter_mut().zip(&point.coordinates).for_each(|(weight, coordinate)| *weight += share * coordinate);
        }
        let weights: Vec<f32> = solution.iter().zip(&factors).map(|(weight, factor)| weight * factor).collect();
        Some(Self { bias: solution[means.len()] - dot(&weights, &means), weights })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    /// Noise on wildly different scales, with the label in a tenth of the features.
    fn draw(rng: &mut Pcg64, liked: bool) -> Vec<f32> {
        let signal = |feature: usize| if liked && feature.is_multiple_of(10) { 1.5 } else { 0.0 };
        (0..100)
            .map(|feature| (7.0 + rng.random_range(-1.0..1.0) + signal(feature)) * (1 + feature % 3) as f32)
            .collect()
    }

    fn accuracy(head: &RewardHead, rng: &mut Pcg64) -> f32 {
        let right = |liked: &bool| (dot(&head.weights, &draw(rng, *liked)) + head.bias > 0.0) == *liked;
        (0..400).map(|index| index % 2 == 0).filter(right).count() as f32 / 400.0
    }

    #[test]
    fn ratings_and_pairs_both_predict_unseen_replies_and_shuffled_labels_do_not() {
        let mut control = 0.0;
        for seed in 0..3 {
            let mut rng = Pcg64::seed_from_u64(seed);
            let features: Vec<_> = (0..40).map(|row| draw(&mut rng, row % 2 == 0)).collect();
            let rated = |every: fn(usize) -> bool| {
                (0..40).map(move |row| Evidence::Rated { row, weight: if every(row) { 1.0 } else { -1.0 } })
            };
            let pairs = (0..20).map(|pair| Evidence::Preferred { chosen: 2 * pair, rejected: 2 * pair + 1 });
            let mut fitted = |evidence: Vec<_>| accuracy(&RewardHead::fit(&features, &evidence).unwrap(), &mut rng);
            assert!(fitted(rated(|row| row % 2 == 0).collect()) > 0.95);
            assert!(fitted(pairs.collect()) > 0.95);
            control += fitted(rated(|row| row < 20).collect()) / 3.0;
        }
        assert!((control - 0.5).abs() < 0.15, "{control}");
    }

    #[test]
    fn one_class_fits_nothing_and_a_contradiction_says_nothing() {
        let features = vec![vec![3.0; 8]; 2];
        let rated = |weights: [f32; 2]| [0, 1].map(|row| Evidence::Rated { row, weight: weights[row] });
        assert_eq!(RewardHead::fit(&features, &rated([1.0, 2.0])), None);
        assert_eq!(RewardHead::fit(&[], &[]), None);
        let head = RewardHead::fit(&features, &rated([1.0, -1.0])).unwrap();
        assert!((dot(&head.weights, &features[0]) + head.bias).abs() < 1e-4);
    }
}
