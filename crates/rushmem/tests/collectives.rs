//! Collectives between real processes, against what plain loops give.

mod common;

use common::teams::{on_several_teams, sum_of, values};
use common::{Outcome, ends_the_job, panic_quietly};
use rushmem::{Complex, ErrorKind, Job, Max, Product, Sum, run};

#[test]
fn a_broadcast_gives_all_the_values_of_the_root() {
    on_several_teams(|team, len| {
        let (root, mut mine) = (len % team.ranks(), values(team.rank(), len));
        team.broadcast(root, &mut mine)?;
        assert!(mine == values(root, len));
        Ok(())
    });
}

#[test]
fn a_gather_joins_the_values_in_order() {
    on_several_teams(|team, len| {
        let uneven = |rank| values(rank, len / (1 + rank % 3));
        assert!(team.gather(&uneven(team.rank())) == (0..team.ranks()).flat_map(uneven).collect::<Vec<_>>());
        let mut all = vec![0.0; len * team.ranks()];
        team.gather_into(&values(team.rank(), len), &mut all)?;
        assert!(all == (0..team.ranks()).flat_map(|rank| values(rank, len)).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn an_all_to_all_transposes() {
    on_several_teams(|team, len| {
        let (me, ranks) = (team.rank(), team.ranks());
        let sent: Vec<_> = (0..ranks).flat_map(|to| values(me * ranks + to, len)).collect();
        let mut received = vec![0.0; sent.len()];
        team.all_to_all(&sent, &mut received)?;
        assert!(received == (0..ranks).flat_map(|from| values(from * ranks + me, len)).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn sums_and_scans_are_left_folds_to_the_bit() {
    on_several_teams(|team, len| {
        let (me, mine) = (team.rank(), values(team.rank(), len));
        let [mut in_place, mut apart, mut inclusive, mut exclusive] = [(); 4].map(|()| mine.clone());
        team.reduce(Sum, &mut in_place);
        team.reduce_into(Sum, &mine, &mut apart)?;
        team.scan(Sum, &mut inclusive);
        team.exclusive_sum(&mut exclusive);
        assert!(in_place == sum_of(0..team.ranks(), len) && apart == in_place);
        assert!(inclusive == sum_of(0..me + 1, len) && exclusive == sum_of(0..me, len));
        Ok(())
    });
}

#[test]
fn a_root_gathers_scatters_and_reduces() {
    on_several_teams(|team, len| {
        let (me, root, uneven) = (team.rank(), len % team.ranks(), |rank| values(rank, len * (rank % 3) / 2));
        let all = team.gather_to(root, &uneven(me))?;
        assert!(all == (me == root).then(|| (0..team.ranks()).flat_map(uneven).collect()));
        let mut part = vec![0.0; uneven(me).len()];
        team.scatter(root, &all.unwrap_or_default(), &mut part)?;
        assert!(part == uneven(me));
        let mut sums = values(me, len);
        team.reduce_to(root, Sum, &mut sums)?;
        assert!(sums == if me == root { sum_of(0..team.ranks(), len) } else { values(me, len) });
        Ok(())
    });
}

#[test]
fn parts_may_differ_in_length() {
    on_several_teams(|team, len| {
        let (me, ranks) = (team.rank(), team.ranks());
        let part = |from: usize, to: usize| values(from * ranks + to, len * ((from + 2 * to) % 3) / 4);
        let outgoing = Vec::from_iter((0..ranks).map(|to| part(me, to)));
        let incoming = Vec::from_iter((0..ranks).map(|from| part(from, me)));
        let lens = |parts: &[Vec<f32>]| Vec::from_iter(parts.iter().map(Vec::len));
        assert!(team.all_to_all_varying(&outgoing.concat(), &lens(&outgoing))? == (incoming.concat(), lens(&incoming)));

        let start = |rank: usize| len * rank * rank / (ranks * ranks);
        let mut sums = vec![0.0; start(me + 1) - start(me)];
        team.reduce_scatter(Sum, &values(me, len), &mut sums);
        assert!(sums == sum_of(0..ranks, len)[start(me)..start(me + 1)]);
        Ok(())
    });
}

#[test]
fn a_function_folds_from_the_left_on_the_calling_thread() {
    on_several_teams(|team, len| {
        let (me, thread) = (team.rank(), std::thread::current().id());
        let triples = |rank: usize| Vec::from_iter((0..len / 8).map(|index| [rank as u32, index as u32, 1]));
        let mix = |left: [u32; 3], right: [u32; 3]| [left[1] ^ right[0], left[0].wrapping_mul(3), left[2] + right[2]];
        let fold = |ranks| {
            let step =
                |left: Vec<_>, right| left.into_iter().zip(right).map(|(left, right)| mix(left, right)).collect();
            (0..ranks).map(triples).reduce(step)
        };
        let (mut all, mut so_far) = (triples(me), triples(me));
        team.reduce_with(&mut all, |left, right| {
            assert!(left[2] > 1 || std::thread::current().id() == thread);
            mix(left, right)
        });
        team.scan_with(&mut so_far, mix);
        assert!(Some(all) == fold(team.ranks()) && Some(so_far) == fold(me + 1));
        Ok(())
    });
}

#[test]
fn a_split_by_colour_orders_by_key_and_can_be_split_again() {
    let job = run(7, |job| {
        let me = job.rank();
        let Some(team) = job.split_by((me != 3).then_some([0, u32::MAX][usize::from(me > 4)]), [1, -1, 1][me % 3])
        else {
            assert_eq!(me, 3);
            return Ok(());
        };
        let members = if me > 4 { &[5, 6][..] } else { &[1, 4, 0, 2] };
        assert_eq!(team.gather(&[me]), members);
        assert_eq!((team.to_job_rank(0), team.to_team_rank(me)), (Some(members[0]), Some(team.rank())));
        let (row, column) = team.split_2d(2)?;
        assert_eq!(row.gather(&[me]), members[team.rank() / 2 * 2..][..2]);
        assert_eq!(column.to_job_rank(0), Some(members[team.rank() % 2]));
        Ok(())
    });
    job.unwrap();
}

#[test]
fn members_that_disagree_or_panic_end_the_job() {
    let cases: [fn(&Job) -> Outcome; 8] = [
        |job| Ok(job.reduce_to(job.rank(), Sum, &mut [0])?),
        |job| Ok(job.reduce_to(0, Sum, &mut vec![0; job.rank()])?),
        |job| Ok(job.scatter(0, &[0; 3], &mut [0])?),
        |job| Ok(job.broadcast(0, &mut vec![0u8; 1 << (19 + job.rank())])?),
        |job| Ok(job.broadcast(0, &mut vec![0u8; 1 << (20 * job.rank())])?),
        |job| {
            Ok(if job.rank() == 0 { job.gather_to(0, &[0u8]).map(drop) } else { job.gather_to(0, &[0u16]).map(drop) }?)
        },
        |job| {
            job.reduce_with(&mut vec![0; 1 + job.rank()], i32::max);
            Ok(())
        },
        |job| {
            let reduce = || job.reduce_with(&mut [0], |_, _| panic_quietly());
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(reduce));
            Ok(())
        },
    ];
    for (index, case) in cases.into_iter().enumerate() {
        assert!(ends_the_job([case; 2]), "case {index}");
    }
}

#[test]
fn a_grid_has_rows_and_columns() {
    run(7, |job| {
        let (me, (row, column)) = (job.rank(), job.split_2d(3)?);
        assert_eq!(row.gather(&[me]), Vec::from_iter((0..7).filter(|rank| rank / 3 == me / 3)));
        assert_eq!(column.reduce_value(Max, me), [6, 4, 5][me % 3]);
        assert_eq!(
            (row.to_job_rank(0), column.to_team_rank(me), row.to_team_rank(7)),
            (Some(me / 3 * 3), Some(me / 3), None)
        );
        assert_eq!(job.reduce_value(Product, Complex::new(0.0, 1.0)), Complex::new(0.0, -1.0));
        Ok(())
    })
    .unwrap();
}

#[test]
fn bad_arguments_are_errors() {
    run(2, |job| {
        let failures = [
            (job.broadcast(2, &mut [0]), ErrorKind::Rank),
            (job.all_to_all(&[0; 3], &mut [0; 3]), ErrorKind::Argument),
            (job.gather_into(&[0], &mut [0]), ErrorKind::Argument),
            (job.reduce_into(Sum, &[0], &mut []), ErrorKind::Argument),
            (job.reduce_to(2, Sum, &mut [0]), ErrorKind::Rank),
            (job.gather_to(2, &[0]).map(drop), ErrorKind::Rank),
            (job.scatter(2, &[0], &mut [0]), ErrorKind::Rank),
            (job.all_to_all_varying(&[0], &[1]).map(drop), ErrorKind::Argument),
            (job.all_to_all_varying(&[0], &[2, usize::MAX]).map(drop), ErrorKind::Argument),
            (job.split(1, 1, 2).map(drop), ErrorKind::Rank),
            (job.split(0, 1, 1 + job.rank()).map(drop), ErrorKind::Mismatch),
            (job.split_2d(0).map(drop), ErrorKind::Argument),
        ];
        for (index, (result, kind)) in failures.into_iter().enumerate() {
            assert_eq!(result.map_err(|error| error.kind()), Err(kind), "case {index}");
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn long_buffers_may_be_symmetric_on_some_ranks_and_private_on_others() {
    let job = run(4, |job| {
        let (me, len) = (job.rank(), 540_000);
        let mut array = job.alloc::<f32>(2 * len)?;
        job.with_local(&mut array, |symmetric| {
            for is_private in [false, me == 0, me == 3] {
                let mut private = vec![0.0; 2 * len];
                let (source, result) = if is_private { &mut private[..] } else { &mut *symmetric }.split_at_mut(len);
                source.copy_from_slice(&values(me, len));
                job.reduce_into(Sum, source, result)?;
                assert!(*result == sum_of(0..4, len));
                job.all_to_all(source, result)?;
                let part_from = |rank| values(rank, len).into_iter().skip(me * len / 4).take(len / 4);
                assert!((0..4).flat_map(part_from).eq(result.iter().copied()));
                job.reduce(Sum, source);
                assert!(*source == sum_of(0..4, len));
                source.fill(me as f32);
                job.broadcast(3, source)?;
                assert!(source.iter().all(|&value| value == 3.0));
            }
            Ok(())
        })
    });
    job.unwrap();
}
