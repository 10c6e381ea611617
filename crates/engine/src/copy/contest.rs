//! Finds the fastest of a few methods by timing real work, and checks again now and then.

/// Turns before the first trial, and at most between two. The gap grows with each trial that keeps the winner.
const SHORTEST_GAP: u32 = 32;
const LONGEST_GAP: u32 = 4096;
/// What the cost of the method in use is multiplied by, so that a tie does not keep the trials frequent.
const INCUMBENCY: f32 = 0.96;

/// What is known about `METHODS` ways to do one kind of work. The first is used until there has been a trial.
///
/// A trial gives each `TRIES` turns. The first does not count, as it pays for the state in which the method before left
/// the caches. Nor does the slowest of the rest, which may have been interrupted.
#[derive(Clone, Copy)]
pub struct Contest<const METHODS: usize, const TRIES: u32> {
    best: u32,
    /// The best before the latest trial.
    incumbent: u32,
    /// Turns left until the end of the next trial.
    countdown: u32,
    gap: u32,
    /// The lowest cost of the latest trial, which is that of `best`.
    cost: f32,
    tallies: [Tally; METHODS],
}

#[derive(Clone, Copy)]
struct Tally {
    turns: u32,
    sum: f32,
    worst: f32,
}

const UNTRIED: Tally = Tally { turns: 0, sum: 0.0, worst: 0.0 };

/// Which method to use, and whether to [`Contest::record`] its cost.
#[derive(Clone, Copy)]
pub struct Turn {
    pub method: usize,
    pub is_timed: bool,
    /// Whether it belongs to a trial, though it may be the one before those that are timed.
    pub is_on_trial: bool,
}

impl<const METHODS: usize, const TRIES: u32> Contest<METHODS, TRIES> {
    const TRIAL: u32 = TRIES * METHODS as u32;
    pub const NEW: Self = Self {
        best: 0,
        incumbent: 0,
        countdown: SHORTEST_GAP + Self::TRIAL,
        gap: SHORTEST_GAP,
        cost: f32::INFINITY,
        tallies: [UNTRIED; METHODS],
    };

    #[inline(always)]
    pub fn turn(&mut self) -> Turn {
        self.countdown -= 1;
        if self.countdown >= Self::TRIAL {
            return Turn { method: self.best as usize, is_timed: false, is_on_trial: false };
        }
        let step = Self::TRIAL - 1 - self.countdown;
        if step == 0 {
            (self.incumbent, self.cost, self.tallies) = (self.best, f32::INFINITY, [UNTRIED; METHODS]);
        } else if self.countdown == 0 {
            self.gap = LONGEST_GAP.min(8 * self.gap);
            self.countdown = self.gap + Self::TRIAL;
        }
        Turn { method: (step / TRIES) as usize, is_timed: !step.is_multiple_of(TRIES), is_on_trial: true }
    }

    /// It need not come before the next turn.
    pub fn record(&mut self, method: usize, cost: f32) {
        let Tally { turns, sum, worst } = &mut self.tallies[method];
        (*turns, *sum, *worst) = (*turns + 1, *sum + cost, worst.max(cost));
        if *turns != TRIES - 1 {
            return;
        }
        let cost = (*sum - *worst) * if method as u32 == self.incumbent { INCUMBENCY } else { 1.0 };
        if cost < self.cost {
            (self.best, self.cost) = (method as u32, cost);
        }
        // A new winner may have been lucky, and is soon tried again.
        if method == METHODS - 1 && self.best != self.incumbent && self.gap > 8 * SHORTEST_GAP {
            self.gap = 8 * SHORTEST_GAP;
            self.countdown = self.countdown.min(self.gap + Self::TRIAL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each method is used in `turns`, at these costs.
    fn uses(contest: &mut Contest<3, 3>, costs: [f32; 3], turns: u32) -> [u32; 3] {
        let mut uses = [0; 3];
        for _ in 0..turns {
            let Turn { method, is_timed, .. } = contest.turn();
            uses[method] += 1;
            if is_timed {
                contest.record(method, costs[method]);
            }
        }
        uses
    }

    #[test]
    fn a_winner_by_luck_is_soon_replaced() {
        let mut contest = Contest::NEW;
        uses(&mut contest, [2.0, 1.0, 3.0], 100_000);
        while contest.best == 1 || contest.countdown < Contest::<3, 3>::TRIAL {
            uses(&mut contest, [2.0, 9.0, 3.0], 1);
        }
        assert!(uses(&mut contest, [2.0, 1.0, 3.0], LONGEST_GAP)[0] < LONGEST_GAP / 10);
    }

    #[test]
    fn trials_grow_rare_but_still_notice_a_change() {
        let mut contest = Contest::NEW;
        assert!(uses(&mut contest, [2.0, 1.0, 3.0], 100_000)[1] > 99_700);
        assert!(uses(&mut contest, [4.0, 5.0, 3.0], 3 * LONGEST_GAP)[2] > 2 * LONGEST_GAP - 20);
    }
}
