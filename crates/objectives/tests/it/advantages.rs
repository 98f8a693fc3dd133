use proptest::prelude::*;
use thumbwheel_objectives::group_advantages;

use crate::{assert_close, seeded};

#[test]
fn rewards_that_are_equal_or_differ_by_rounding_give_exactly_zero() {
    let big = 12345.678_f32;
    let rewards = [[0.1; 3], [0.3, 0.3_f32.next_up(), 0.3], [big, big.next_down(), big.next_up()], [0.0, 1e-3, 0.0]];
    let advantages = group_advantages(&rewards.concat(), 3).unwrap();
    assert_eq!(advantages.values[..9], [0.0; 9]);
    assert!(advantages.values[10] > 0.9, "a small real difference must count");
    assert_eq!(advantages.metrics["frac_reward_zero_std"], Some(0.75));
}

#[test]
fn rewards_that_are_not_finite_are_left_out_and_counted() {
    let advantages = group_advantages(&[1.0, f32::NAN, 3.0, f32::INFINITY], 4).unwrap();
    let [low, high] = group_advantages(&[1.0, 3.0], 2).unwrap().values[..] else { unreachable!() };
    assert_eq!(advantages.values, [low, 0.0, high, 0.0]);
    assert_eq!((advantages.left_out, advantages.metrics["reward"]), (2, Some(2.0)));

    let nothing = group_advantages(&[f32::NAN; 2], 2).unwrap();
    assert_eq!((nothing.values, nothing.metrics["reward"], nothing.metrics["reward_std"]), (vec![0.0; 2], None, None));
}

#[test]
fn the_largest_rewards_do_not_overflow() {
    assert_close("advantage", group_advantages(&[f32::MAX, f32::MIN], 2).unwrap().values[0], 0.5_f32.sqrt());
}

#[test]
fn groups_of_one_and_broken_groups_are_refused() {
    for (count, size, cause) in [(2, 1, "at least 2"), (2, 0, "at least 2"), (3, 2, "whole groups"), (0, 2, "whole")] {
        let error = group_advantages(&vec![1.0; count], size).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_group_is_centred_and_ordered_on_its_own(rewards in prop::collection::vec(-50.0..50.0_f32, 12)) {
        let advantages = group_advantages(&rewards, 4).unwrap().values;
        for (rewards, advantages) in rewards.chunks(4).zip(advantages.chunks(4)) {
            prop_assert!(advantages.iter().sum::<f32>().abs() < 1e-5);
            prop_assert_eq!(rewards[0] < rewards[1], advantages[0] < advantages[1]);
            prop_assert_eq!(&group_advantages(rewards, 4).unwrap().values, advantages);
        }
    }
}
