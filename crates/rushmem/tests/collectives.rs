//! Collectives between real processes, against what plain loops give.

use rushmem::{Complex, ErrorKind, Max, Product, Sum, Team, run};

/// On both sides of the sizes at which the method changes.
const LENS: [usize; 8] = [0, 1, 2, 3, 1000, 5001, 33_000, 300_007];

/// Runs `check` on the whole job, and on a team that is numbered backwards.
fn on_several_teams(check: fn(&Team, usize) -> rushmem::Result<()>) {
    for ranks in [1, 2, 3, 10] {
        let job = run(ranks, |job| {
            let backwards = job.split(ranks - 1, -2, ranks.div_ceil(2))?;
            let lens = LENS.into_iter().filter(|len| len * ranks < 1 << 20);
            for team in [Some(&**job), backwards.as_ref()].into_iter().flatten() {
                lens.clone().try_for_each(|len| check(team, len))?;
            }
            Ok(())
        });
        job.unwrap();
    }
}

/// Of such different magnitudes that the order of additions shows.
fn values(rank: usize, len: usize) -> Vec<f32> {
    (0..len).map(|index| ((index * 31 + rank * 17) % 101) as f32 * 7f32.powi((rank + index) as i32 % 9 - 4)).collect()
}

fn sum_of(ranks: std::ops::Range<usize>, len: usize) -> Vec<f32> {
    ranks
        .fold(vec![0.0; len], |sums, rank| sums.iter().zip(values(rank, len)).map(|(sum, value)| sum + value).collect())
}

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
        let (me, len) = (job.rank(), 200_000);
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
