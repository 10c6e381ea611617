//! Finds the fastest of a few methods by timing real work, and checks again now and then.

/// Turns per method in a trial. The first pays for the state in which the method before left the caches.
const TRIES: u32 = 3;
/// Turns before the first trial, and at most between two. The gap grows with each trial.
const SHORTEST_GAP: u32 = 32;
const LONGEST_GAP: u32 = 4096;

/// What is known about `METHODS` ways to do one kind of work. The first is used until there has been a trial.
#[derive(Clone, Copy)]
pub struct Contest<const METHODS: usize> {
    best: u32,
    /// Turns left until the end of the next trial.
    countdown: u32,
    gap: u32,
    /// The lowest cost of the latest trial, which is that of `best`.
    cost: f32,
}

/// Which method to use, and whether to [`Contest::record`] its cost.
#[derive(Clone, Copy)]
pub struct Turn {
    pub method: usize,
    pub is_timed: bool,
}

impl<const METHODS: usize> Contest<METHODS> {
    const TRIAL: u32 = TRIES * METHODS as u32;
    pub const NEW: Self =
        Self { best: 0, countdown: SHORTEST_GAP + Self::TRIAL, gap: SHORTEST_GAP, cost: f32::INFINITY };

    #[inline(always)]
    pub fn turn(&mut self) -> Turn {
        self.countdown -= 1;
        if self.countdown >= Self::TRIAL {
            return Turn { method: self.best as usize, is_timed: false };
        }
        let step = Self::TRIAL - 1 - self.countdown;
        if step == 0 {
            self.cost = f32::INFINITY;
        } else if self.countdown == 0 {
            self.gap = LONGEST_GAP.min(4 * self.gap);
            self.countdown = self.gap + Self::TRIAL;
        }
        Turn { method: (step / TRIES) as usize, is_timed: !step.is_multiple_of(TRIES) }
    }

    /// It need not come before the next turn.
    pub fn record(&mut self, method: usize, cost: f32) {
        if cost < self.cost {
            (self.best, self.cost) = (method as u32, cost);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each method is used in `turns`, at these costs.
    fn uses(contest: &mut Contest<3>, costs: [f32; 3], turns: u32) -> [u32; 3] {
        let mut uses = [0; 3];
        for _ in 0..turns {
            let Turn { method, is_timed } = contest.turn();
            uses[method] += 1;
            if is_timed {
                contest.record(method, costs[method]);
            }
        }
        uses
    }

    #[test]
    fn trials_grow_rare_but_still_notice_a_change() {
        let mut contest = Contest::NEW;
        assert!(uses(&mut contest, [2.0, 1.0, 3.0], 100_000)[1] > 99_700);
        assert!(uses(&mut contest, [4.0, 5.0, 3.0], 3 * LONGEST_GAP)[2] > 2 * LONGEST_GAP - 20);
    }
}
