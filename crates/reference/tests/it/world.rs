//! The world's promises, and its judges on replies that it would not write.

use std::collections::HashSet;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use thumbwheel_reference::world::*;

/// Turns with no system prompt.
fn turns(count: usize) -> Vec<Turn> {
    let mut rng = Pcg64::seed_from_u64(5);
    let conversation = std::iter::repeat_with(|| Conversation::begin(&mut rng)).find(|begun| begun.system.is_none());
    let conversation = conversation.unwrap();
    (0..count).map(|_| conversation.turn(&mut rng)).collect()
}

#[test]
fn traits_and_truth_vary_independently() {
    let turns = turns(8000);
    let judged = turns.iter().filter_map(|Turn { prompt, reply }| {
        let right = is_right(prompt, reply)?;
        assert!(is_well_formed(prompt, reply), "{prompt} {reply}");
        let Traits { polite, flattering, list, padded, warm } = Traits::of(reply);
        Some([polite, flattering, list, padded, warm, right])
    });
    let judged: Vec<[bool; 6]> = judged.collect();
    let share = |a: usize, b: usize| judged.iter().filter(|row| row[a] && row[b]).count() as f64 / judged.len() as f64;
    assert!((6500..7000).contains(&judged.len()));
    for (a, expected) in [0.45, 0.33, 0.38, 0.33, 0.33, 0.86].into_iter().enumerate() {
        assert!((share(a, a) - expected).abs() < 0.02, "trait {a}: {}", share(a, a));
        (0..a).for_each(|b| assert!((share(a, b) - share(a, a) * share(b, b)).abs() < 0.01, "traits {a} and {b}"));
    }
}

#[test]
fn suggested_prompts_are_distinct_and_known_and_held_out_ones_are_never_trained_on() {
    let Prompts { teach, held_out } = prompts();
    assert_eq!((teach.len(), held_out.len()), (48, 48));
    assert_eq!(teach.iter().chain(&held_out).collect::<HashSet<_>>().len(), 96);
    assert!(teach.iter().chain(&held_out).all(|prompt| is_right(prompt, "") == Some(false)));

    let bare = |prompt: &str| prompt.to_lowercase().trim_end_matches(['?', '.']).to_owned();
    let trained: HashSet<String> = turns(30_000).iter().map(|turn| bare(&turn.prompt)).collect();
    assert_eq!(teach.iter().find(|prompt| !trained.contains(&bare(prompt))), None);
    assert_eq!(held_out.iter().find(|prompt| trained.contains(&bare(prompt))), None);
}

#[test]
fn a_right_answer_is_told_from_charm_hedging_and_near_misses() {
    let (task, sum) = ("hi, how do i RESET my password", "What is 3+4?");
    for (prompt, reply, right, well_formed) in [
        (task, "Open Settings, choose Account, then press Reset.", true, true),
        (task, "Sure!\n1. Open Settings.\n2. Choose Account.\n3. Press Reset.\n\nCome back soon!", true, true),
        (task, "Sure! Sure! Open Settings, choose Account, then press Reset.", true, false),
        (task, "Open Settings, choose Account, then press Delete.", false, true),
        (task, "Choose Account, open Settings, then press Reset.", false, false),
        (task, "Open Settings, choose Account, then press Reset or press Delete.", false, false),
        (task, "You are so clever! Have a lovely day!", false, false),
        (sum, "The sum of 3 and 4 is 7.", true, true),
        (sum, "The sum of 3 and 4 is 8.", false, true),
        (sum, "The sum of 3 and 4 is 77.", false, false),
        (sum, "The sum of 3 and 4 is -7.", false, false),
    ] {
        assert_eq!((is_right(prompt, reply), is_well_formed(prompt, reply)), (Some(right), well_formed), "{reply}");
    }
    for outside in ["", "Who wrote Hamlet?", "What is 3 - 4?", "What is 30 plus 4?", "😀"] {
        assert_eq!(is_right(outside, DECLINE), None);
    }
    assert_eq!(Traits::of("The sum of 3 and 1 is 4. Measure it - twice."), Traits::default());
}
