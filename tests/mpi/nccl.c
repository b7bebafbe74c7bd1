/* How two ranks connect through NCCL, wait for it and end it, on a mock. */
#include "nccl_mock.h"
#include "support.h"

/* Of (rank + 1) * number on each rank. */
static double sum_of(int number)
{
    tch_tensor *own = tch_mul_scalar(s, tch_ones(s, TCH_INTS(1)), TCH_INT((rank + 1) * number));
    return tch_tensor_item(s, tch_mpi_all_reduce(s, world, own, TCH_MPI_SUM));
}

#define expect_ending(how) expect(strcmp(mock_ending(), how) == 0)

TEST(a_release_finalizes_nccl_and_waits_for_no_rank)
{
    mock_start(MOCK_WORKS);
    for (int number = 1; number <= 3; number++)
        expect(sum_of(number) == 3 * number);
    if (rank == 1)
        MPI_Barrier(MPI_COMM_WORLD);
    tch_drop(s, world);
    if (rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    expect_ending("destroyed");
}

TEST(a_rank_says_farewell_before_it_ends_nccl)
{
    mock_start(MOCK_WORKS);
    expect(sum_of(1) == 3);
    if (rank == 0) {
        tch_drop(s, world);
        expect(strcmp(mock_ending(), "alive") != 0);
    } else {
        sum_of(2);
        expect_error(TCH_ERR_IO, "rank 0 has left");
        expect_ending("aborted");
    }
}

static void expect_both_to_abort(mock_behaviour of_rank_1)
{
    mock_start(rank == 1 ? of_rank_1 : MOCK_WORKS);
    sum_of(1);
    expect_error(TCH_ERR_IO, "rank 1 failed: NCCL");
    expect_ending("aborted");
}

TEST(a_rank_that_cannot_connect_to_nccl_frees_the_other)
{
    expect_both_to_abort(MOCK_FAILS_TO_CONNECT);
}

TEST(an_error_in_an_nccl_transfer_aborts_on_both_ranks)
{
    expect_both_to_abort(MOCK_FAILS_TO_REDUCE);
}

TEST(a_timeout_in_nccl_returns_while_the_other_rank_still_hangs)
{
    mock_start(rank == 1 ? MOCK_HANGS : MOCK_TIME_FLIES);
    sum_of(1);
    expect_error(TCH_ERR_IO, rank == 0 ? "NCCL has not finished in 100 seconds" : "NCCL");
    mock_wake();
    expect_ending("aborted");
}
