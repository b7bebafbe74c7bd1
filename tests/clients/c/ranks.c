#include <stdio.h>

#include <torchc/mpi.h>
#include <torchc/torchc.h>

int main(void)
{
    TCH_SCOPE(s, NULL);
    tch_mpi_comm *world = tch_mpi_world(s, NULL);
    tch_tensor *own = tch_full(s, TCH_INTS(1), TCH_INT(tch_mpi_rank(world)));
    const char *text = tch_tensor_str(s, tch_mpi_all_gather(s, world, own));
    if (text != NULL && tch_mpi_rank(world) == 0)
        puts(text);
    return text == NULL;
}
