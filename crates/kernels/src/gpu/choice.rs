//! Picks the forms that are fastest on this device, of those that it gets right.

use std::time::Duration;

use web_time::Instant;

use super::memory::Tensor;
use super::{Form, Forms, Gpu};
use crate::{Activation, Attention, DeviceError, Format, Kernels, Linear, Norm, Precision, Row};

const FORMS: [Form; 3] = [Form::BarrierFree, Form::Cooperative, Form::Extended];
/// No round starts after this. Compiling is not counted.
const BUDGET: Duration = Duration::from_millis(60);
const MOST_ROUNDS: usize = 5;
/// A richer form is the likelier winner on hardware, so noise should not unseat it.
const WINNING_SHARE: f64 = 0.9;
/// A form that takes this many times as long as another is not timed again.
const HOPELESS: f64 = 3.0;
/// In seconds. Browsers round timestamps to about this.
const RESOLUTION: f64 = 1e-4;

/// One kernel's forms, on the same work.
struct Race<'a> {
    /// Takes the number of the repeat.
    work: &'a dyn Fn(usize) -> Tensor,
    repeats: usize,
    /// From the plainest up, each with its best time.
    runners: Vec<(Form, f64)>,
}

impl<'a> Race<'a> {
    fn new(most: Form, repeats: usize, work: &'a dyn Fn(usize) -> Tensor) -> Self {
        let runners = FORMS.into_iter().filter(|&form| form <= most).map(|form| (form, f64::INFINITY)).collect();
        Race { work, repeats, runners }
    }

    fn is_open(&self) -> bool {
        self.runners.len() > 1
    }

    fn best(&self) -> f64 {
        self.runners.iter().map(|runner| runner.1).fold(f64::INFINITY, f64::min)
    }

    fn drop_the_hopeless(&mut self) {
        let limit = HOPELESS * (self.best() + RESOLUTION);
        self.runners.retain(|&(_, seconds)| seconds <= limit);
    }

    fn winner(&self) -> Form {
        let close = self.runners.iter().rfind(|(_, seconds)| seconds * WINNING_SHARE <= self.best());
        close.expect("the best is close to itself").0
    }
}

impl Gpu {
    /// Takes the fastest forms that compile and pass the self-test. Nothing else should be using the device.
    /// A software adapter is not timed, since barriers always lose there.
    pub async fn choose_forms(&self, precision: Precision) -> Result<(), DeviceError> {
        let most = if self.is_software() { Forms::all(Form::BarrierFree) } else { self.offered_forms(precision) };
        self.choose_up_to(most, precision).await
    }

    async fn choose_up_to(&self, mut most: Forms, precision: Precision) -> Result<(), DeviceError> {
        let mut remark = "";
        while let Err(error) = self.time_and_test(most, precision).await {
            let richest = most.matvec.max(most.matmul).max(most.reductions);
            let plainer = FORMS.into_iter().rfind(|&form| form < richest);
            let (DeviceError::Failed(_), Some(plainer)) = (&error, plainer) else { return Err(error) };
            self.stream.forgive().await;
            most = most.at_most(Forms::all(plainer));
            remark = ", as richer forms failed";
        }
        self.choice.replace(format!("; {}{remark}", self.forms()));
        Ok(())
    }

    async fn time_and_test(&self, most: Forms, precision: Precision) -> Result<(), DeviceError> {
        let has_choice = most != Forms::all(Form::BarrierFree);
        self.set_forms(if has_choice { self.fastest_forms(most, precision).await? } else { most });
        self.self_test(precision).await
    }

    /// Times work of the default model's shapes.
    async fn fastest_forms(&self, most: Forms, precision: Precision) -> Result<Forms, DeviceError> {
        let (hidden, intermediate, heads, kv_heads, head_dim, slots) = (576, 1536, 9, 3, 64, 256);
        // Several blocks' worth, since a real token does not find its weights in the cache.
        let shapes = [(2 * intermediate, hidden), (hidden, intermediate)].repeat(4);
        let matrices = shapes.into_iter().map(|(rows, cols)| self.matrix(Format::Bf16, precision, rows, cols));
        let matrices = matrices.collect::<Result<Vec<_>, _>>()?;
        let inputs = |rows| [self.zeros(rows, hidden), self.zeros(rows, 2 * intermediate)];
        let (one_row, many_rows) = (inputs(1), inputs(40));
        let activations = [Activation::Norm(Norm { weight: &one_row[0], epsilon: 1e-5 }), Activation::SwiGlu];
        let mlp = |inputs: &[Tensor; 2], repeat: usize| {
            let (activation, weights) = (activations[repeat % 2], &matrices[repeat % matrices.len()]);
            self.linear(&inputs[repeat % 2], &Linear { activation, weights, bias: None, lora: None }, None)
        };

        let rotary = self.zeros(1, head_dim);
        let spec = Attention { heads, kv_heads, head_dim, rotary: &rotary, qk_norm: None };
        let layout = self.layout(&[Row { position: 0, slot: 0, spans: [0..slots, 0..0, 0..0] }]);
        let qkv = self.zeros(1, (heads + 2 * kv_heads) * head_dim);
        let cache = self.zeros(slots as usize, 2 * kv_heads * head_dim);

        let decode = |repeat| mlp(&one_row, repeat);
        let prefill = |repeat| mlp(&many_rows, repeat);
        let attend = |_| self.attend(&qkv, &spec, &layout, &cache);
        let mut races = [
            Race::new(most.matvec, 32, &decode),
            Race::new(most.matmul, 4, &prefill),
            Race::new(most.reductions, 8, &attend),
        ];
        self.hold(&mut races).await?;
        let [matvec, matmul, reductions] = races.map(|race| race.winner());
        Ok(Forms { matvec, matmul, reductions })
    }

    async fn hold(&self, races: &mut [Race<'_>]) -> Result<(), DeviceError> {
        // Pays for compiling and for touching the memory, and wakes the device.
        self.round(races, 8).await?;
        let start = Instant::now();
        for round in 0..MOST_ROUNDS {
            let times = self.round(races, usize::MAX).await?;
            let runners = races.iter_mut().filter(|race| race.is_open()).flat_map(|race| &mut race.runners);
            runners.zip(times).for_each(|((_, best), seconds)| *best = best.min(seconds));
            // One slow time may be someone else's use of the device.
            if round > 0 {
                races.iter_mut().for_each(Race::drop_the_hopeless);
            }
            if start.elapsed() > BUDGET || !races.iter().any(Race::is_open) {
                break;
            }
        }
        Ok(())
    }

    /// The seconds of each runner in the open races.
    async fn round(&self, races: &[Race<'_>], most_repeats: usize) -> Result<Vec<f64>, DeviceError> {
        self.stream.start_laps();
        for (index, race) in races.iter().enumerate().filter(|(_, race)| race.is_open()) {
            for &(form, _) in &race.runners {
                // Only the kernel in this race varies.
                let own = |kernel| if kernel == index { form } else { Form::Cooperative };
                self.set_forms(Forms { matvec: own(0), matmul: own(1), reductions: own(2) });
                self.stream.begin_lap(format!("{index} {form:?}"));
                (0..race.repeats.min(most_repeats)).for_each(|repeat| drop((race.work)(repeat)));
            }
        }
        Ok(self.stream.finish_timing().await?.iter().map(|lap| lap.seconds).collect())
    }
}

#[cfg(test)]
mod tests {
    use pollster::block_on;

    use super::*;

    #[test]
    fn the_fastest_wins_unless_a_richer_form_is_nearly_as_fast() {
        let race = |times: [f64; 3]| Race {
            work: &|_| unreachable!(),
            repeats: 1,
            runners: FORMS.into_iter().zip(times).collect(),
        };
        assert_eq!(race([1.0, 2.0, 3.0]).winner(), Form::BarrierFree);
        assert_eq!(race([1.0, 1.05, 1.2]).winner(), Form::Cooperative);
        assert_eq!(race([0.0; 3]).winner(), Form::Extended);

        let mut lopsided = race([1.0, 0.01, 0.02]);
        lopsided.drop_the_hopeless();
        assert_eq!(lopsided.runners, [(Form::Cooperative, 0.01), (Form::Extended, 0.02)]);
    }

    /// Chooses as on a GPU where all forms are equally fast, and gives the description.
    fn chosen_with(miscompile: Option<(&'static str, &'static str)>) -> String {
        let gpu = block_on(Gpu::open()).unwrap();
        let most = gpu.offered_forms(Precision::Int8);
        assert_eq!(most, Forms::all(Form::Extended), "this test needs an adapter with subgroups and shader-f16");
        gpu.stream.pipelines.borrow_mut().miscompile = miscompile;
        gpu.stream.laps_are_free.set(true);
        block_on(gpu.choose_up_to(most, Precision::Int8)).unwrap();
        gpu.description()
    }

    #[test]
    fn the_choice_is_in_the_description() {
        let description = chosen_with(None);
        assert!(description.ends_with("; subgroup matvec, f16-tile matmul, subgroup reductions"), "{description}");
    }

    #[test]
    fn a_form_that_does_not_compile_gives_way_to_a_plainer_one() {
        let description = chosen_with(Some(("enable f16;", "")));
        let expected = "; cooperative matvec, cooperative matmul, cooperative reductions, as richer forms failed";
        assert!(description.ends_with(expected), "{description}");
    }

    #[test]
    fn forms_that_compute_wrongly_give_way_to_the_plainest() {
        let description = chosen_with(Some(("sum += lane_terms[other]", "sum -= lane_terms[other]")));
        let expected = "; barrier-free matvec, barrier-free matmul, barrier-free reductions, as richer forms failed";
        assert!(description.ends_with(expected), "{description}");
    }

    #[test]
    fn a_race_times_every_form_on_offer() {
        for gpu in [block_on(Gpu::open()), block_on(Gpu::open_without_features())].map(Result::unwrap) {
            let (x, most) = (gpu.zeros(64, 64), gpu.offered_forms(Precision::Published).reductions);
            let seen = std::cell::RefCell::new(Vec::new());
            let work = |_| {
                seen.borrow_mut().push(gpu.forms().matvec);
                gpu.normalise(&x, 0..64, None, 1.0)
            };
            let mut races = [Race::new(most, 2, &work)];
            block_on(gpu.hold(&mut races)).unwrap();
            assert!(races[0].runners.iter().all(|&(_, seconds)| seconds > 0.0 && seconds.is_finite()));
            let times_run = |form| seen.borrow().iter().filter(|&&other| other == form).count();
            assert!(FORMS.into_iter().all(|form| (times_run(form) >= 4) == (form <= most)), "{seen:?}");
        }
    }
}
