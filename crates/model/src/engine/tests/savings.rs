//! Work that is not done twice, or not at all: counted in rows, and checked against an engine that does it all.
//!
//! The model has two blocks in its trunk and two above. Context rows skip the last one.

use std::cell::RefCell;

use proptest::prelude::{ProptestConfig, any, prop, proptest};
use proptest::test_runner::RngSeed;

use super::*;

/// Rows through one whole block, and through the head when scoring.
#[derive(Debug, Default, PartialEq)]
pub struct Work {
    pub forward: usize,
    pub backward: usize,
    pub head: usize,
}

thread_local!(static WORK: RefCell<Work> = RefCell::default());

pub fn tally(add: impl FnOnce(&mut Work)) {
    WORK.with_borrow_mut(add);
}

fn counted<T>(work: impl FnOnce() -> T) -> (Work, T) {
    WORK.take();
    let result = work();
    (WORK.take(), result)
}

fn forward_rows<T>(work: impl FnOnce() -> T) -> usize {
    counted(work).0.forward
}

const SYSTEM: usize = 100;
/// A question's context rows.
const ASKED: usize = 4;
const REPLY: usize = 5;

/// The system prompt, a question that starts like no other, and a reply.
fn exchange(number: u32) -> Sequence {
    let mut rng = Pcg64::seed_from_u64(7);
    let prompt = [tokens(&mut rng, SYSTEM..SYSTEM + 1), vec![number; ASKED + 1]].concat();
    Sequence { prompt, reply: tokens(&mut rng, REPLY..REPLY + 1) }
}

fn chat(engine: &Engine<Cpu>, prompt: &[u32], conversation: bool) -> Sequence {
    let endless = Sampling { end_tokens: Vec::new(), conversation, ..sampling(REPLY) };
    Sequence {
        prompt: prompt.to_vec(),
        reply: sample(engine, &[prompt], &endless, &FullSpeed).unwrap().remove(0).tokens,
    }
}

fn step(engine: &Engine<Cpu>) {
    block_on(engine.step(&Optimizer { learning_rate: 0.01, max_grad_norm: 1.0 })).unwrap();
}

fn features(engine: &Engine<Cpu>, sequences: &[Sequence]) -> Vec<Vec<f32>> {
    block_on(engine.features(sequences, &FullSpeed)).unwrap()
}

#[test]
fn a_system_prompt_meets_the_trunk_once_and_the_top_once_a_version() {
    let engine = engine(roomy());
    let own = 3 * ASKED + 4 * REPLY;
    assert_eq!(forward_rows(|| chat(&engine, &exchange(1).prompt, true)), 3 * SYSTEM + own);
    chat(&engine, &[1, 2, 3], true);
    assert_eq!(forward_rows(|| chat(&engine, &exchange(2).prompt, true)), own);
    assert_eq!(forward_rows(|| chat(&engine, &exchange(3).prompt, false)), own);
    assert_eq!(forward_rows(|| score(&engine, &[exchange(4)], Weights::Committed)), own);
    assert_eq!(forward_rows(|| features(&engine, &[exchange(5)])), 2 * (ASKED + REPLY));
    assert_eq!(forward_rows(|| score(&engine, &[exchange(6)], Weights::Base)), SYSTEM + own);

    for number in [10, 20] {
        gradient(&engine, &[exchange(1), exchange(2)]);
        step(&engine);
        assert_eq!(forward_rows(|| score(&engine, &[exchange(number)], Weights::Working)), SYSTEM + own);
        engine.commit();
        assert_eq!(forward_rows(|| chat(&engine, &exchange(number + 1).prompt, true)), own);
        assert_eq!(forward_rows(|| score(&engine, &[exchange(number + 2)], Weights::Base)), own);
    }
}

#[test]
fn a_system_prompt_is_stored_once() {
    // Room for it, and for the own rows of eight exchanges.
    let rows = SYSTEM + 8 * (ASKED + REPLY);
    let engine = engine(Budgets { trunk_bytes: rows * (4 * config().hidden + 64), ..roomy() });
    let exchanges: Vec<_> = (1..=8).map(exchange).collect();
    exchanges.chunks(1).for_each(|one| drop(score(&engine, one, Weights::Base)));
    assert_eq!(forward_rows(|| score(&engine, &exchanges, Weights::Working)), SYSTEM + 8 * (ASKED + 2 * REPLY));
}

#[test]
fn a_step_takes_a_system_prompt_back_once_and_its_replies_through_the_head_once() {
    let exchanges: Vec<_> = (1..=12).map(exchange).collect();
    let once = SYSTEM + 12 * (ASKED + 2 * REPLY);
    for rows_per_pass in [1000, SYSTEM + 30] {
        let (work, _) = counted(|| gradient(&engine(Budgets { rows_per_pass, ..roomy() }), &exchanges));
        assert_eq!((work.backward, work.head), (once, 12 * REPLY));
    }
}

#[test]
fn a_step_starts_from_what_sampling_left_and_leaves_its_scores() {
    let engine = engine(roomy());
    let replies = [1, 2].map(|number| chat(&engine, &exchange(number).prompt, false));
    assert_eq!(forward_rows(|| features(&engine, &replies)), 0);
    let mut before_the_loss = 0;
    let mut slopes = |_: &[TokenScores]| {
        before_the_loss = WORK.with_borrow(|work| work.forward);
        Ok(vec![vec![1.0; REPLY]; 2])
    };
    counted(|| block_on(engine.backpropagate(&replies, 1.0, &mut slopes, &FullSpeed)).unwrap());
    assert_eq!(before_the_loss, 2 * 2 * REPLY);
    step(&engine);
    assert_eq!(counted(|| score(&engine, &replies[1..], Weights::Committed)).0, Work::default());
}

#[test]
fn later_epochs_need_neither_the_trunk_nor_the_reference() {
    let (engine, exchanges) = (engine(roomy()), [1, 2, 3, 4].map(exchange));
    let epoch = || {
        for pair in exchanges.chunks(2) {
            score(&engine, pair, Weights::Base);
            gradient(&engine, pair);
            step(&engine);
        }
    };
    epoch();
    let rows = 2 * SYSTEM + 4 * (ASKED + 2 * REPLY);
    assert_eq!(counted(epoch).0, Work { forward: rows, backward: rows, head: 4 * REPLY });
}

#[test]
fn rows_with_no_slope_do_not_go_back() {
    let exchanges: Vec<_> = (1..=9).map(exchange).collect();
    let gradient = |budgets, sequences: &[Sequence]| {
        let slope = |sequence: &Sequence| if *sequence == exchanges[1] { [1.0, 0.0, -2.0, 0.0, 0.0] } else { [0.0; 5] };
        let mut slopes = |_: &[TokenScores]| Ok(sequences.iter().map(|own| slope(own).to_vec()).collect());
        let engine = engine(budgets);
        block_on(engine.backpropagate(sequences, 1.0, &mut slopes, &FullSpeed)).unwrap();
        block_on(engine.gradient()).unwrap().values().collect::<Vec<_>>()
    };
    let alone = gradient(roomy(), &exchanges[1..2]);
    for budgets in [roomy(), Budgets { rows_per_pass: SYSTEM + 30, ..forgetful() }] {
        let (work, among_others) = counted(|| gradient(budgets, &exchanges));
        assert_eq!(work.backward, SYSTEM + ASKED + 2 * 3);
        assert_close(&among_others, &alone);
    }
}

#[test]
fn a_conversation_outlasts_other_work_and_a_new_version_redoes_only_the_top() {
    let talker = engine(Budgets { context_rows: 50, trunk_bytes: 5000, ..roomy() });
    let mut rng = Pcg64::seed_from_u64(3);
    let (mut prompt, mut held) = (Vec::new(), 0);
    for (turn, new_version) in [(200, false), (100, false), (5, true)] {
        prompt.extend(tokens(&mut rng, turn..turn + 1));
        let fresh = engine(roomy());
        if new_version {
            [&talker, &fresh].iter().for_each(|engine| engine.set_adapter(&adapter(9, 2)).unwrap());
        }
        let (work, answered) = counted(|| chat(&talker, &prompt, true));
        assert_eq!(answered, chat(&fresh, &prompt, true));
        assert_eq!(work.forward, 3 * (prompt.len() - 1 - held) + 4 * REPLY + if new_version { held } else { 0 });
        chat(&talker, &[36; 390], false);
        prompt.extend(answered.reply);
        held = prompt.len() - 1;
    }
}

#[test]
fn kept_rows_stay_within_their_bounds() {
    let engine = engine(Budgets { context_rows: 150, trunk_bytes: 20_000, ..roomy() });
    let bytes_after = |seeds: std::ops::Range<u64>| {
        seeds.for_each(|seed| drop(score(&engine, &sequences(seed), Weights::Working)));
        engine.version(Weights::Working).row_memos().map(|memo| memo.bytes())
    };
    let full = bytes_after(0..15);
    assert_eq!((full[0], bytes_after(15..30)), (150 * 2 * 24 * 4, full));
    assert!(full[1] <= 20_000);
}

/// Few tokens, so that sequences often start alike, and one's reply is another's context.
fn short_sequence() -> impl prop::strategy::Strategy<Value = Sequence> {
    let tokens = |most| prop::collection::vec(1..3_u32, 1..most);
    prop::strategy::Strategy::prop_map((tokens(9), tokens(5)), |(prompt, reply)| Sequence { prompt, reply })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_kept_changes_no_bit_of_any_result(
        context_rows in 0..40_usize,
        trunk_bytes in 0..8000_usize,
        step_bytes in 0..60_000_usize,
        rows_per_pass in 8..40_usize,
        blocks in 1..=4_usize,
        calls in prop::collection::vec((0..6, any::<bool>(), prop::collection::vec(short_sequence(), 1..5)), 16),
    ) {
        let cut = Budgets { grain: Grain { rows: 4, vocabulary: 16, tokens_per_read: 2 }, rows_per_pass, ..forgetful() };
        let (keeper, plain) = (engine(Budgets { context_rows, trunk_bytes, step_bytes, ..cut }), engine(cut));
        [&keeper, &plain].iter().for_each(|engine| engine.set_adapter(&adapter(5, blocks)).unwrap());
        for (call, flag, sequences) in calls {
            match call {
                0 | 1 => {
                    let weights = if flag { Weights::Base } else { Weights::Working };
                    assert_eq!(score(&keeper, &sequences, weights), score(&plain, &sequences, weights));
                }
                2 => assert_eq!(features(&keeper, &sequences), features(&plain, &sequences)),
                3 => {
                    let answered = [chat(&keeper, &sequences[0].prompt, flag)];
                    assert_eq!(answered[0], chat(&plain, &sequences[0].prompt, false));
                    assert_eq!(features(&keeper, &answered), features(&plain, &answered));
                    assert_eq!(gradient(&keeper, &answered), gradient(&plain, &answered));
                }
                _ => {
                    score(&keeper, &sequences[..1], Weights::Working);
                    assert_eq!(gradient(&keeper, &sequences), gradient(&plain, &sequences));
                    for engine in [&keeper, &plain] {
                        step(engine);
                        flag.then(|| engine.commit());
                    }
                }
            }
        }
    }
}
