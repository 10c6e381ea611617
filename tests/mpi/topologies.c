/* Topologies, on seven ranks. */
#include "objects.h"

#define HOLDS(array, ...) (memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

static void dimensions(void) {
    int dims[4] = {0, 5, 0, 0};
    OK(MPI_Dims_create(360, 4, dims));
    CHECK(HOLDS(dims, 6, 5, 4, 3));
    FAILS(DIMS, "cannot be completed to 7", MPI_Dims_create(7, 2, (int[]){2, 0}));
    FAILS(DIMS, "ndims is -1", MPI_Dims_create(7, -1, dims));
}

static void grids(void) {
    int dims[2] = {2, 3}, periods[2] = {0, 1}, coords[2], source, row = me / 3, column = me % 3;
    MPI_Comm grid, copy, line;
    FAILS(ARG, "has 9 ranks", MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){3, 3}, periods, 0, &grid));
    FAILS(TOPOLOGY, "no topology", MPI_Cartdim_get(MPI_COMM_WORLD, &source));
    CHECK(ASK(MPI_Cart_map, MPI_COMM_WORLD, 2, dims, periods) == (me < 6 ? me : MPI_UNDEFINED));
    CHECK(ASK(MPI_Cart_map, MPI_COMM_WORLD, 2, (int[]){2, 0}, periods) == MPI_UNDEFINED);
    OK(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 0}, periods, 0, &grid));
    CHECK(grid == MPI_COMM_NULL);
    OK(MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 1, &grid));
    CHECK((grid == MPI_COMM_NULL) == (me == 6));
    if (me == 6) return;
    OK(MPI_Comm_dup(grid, &copy));
    CHECK(ASK(MPI_Topo_test, copy) == MPI_CART && ASK(MPI_Cartdim_get, copy) == 2);
    OK(MPI_Cart_coords(grid, me, 2, coords));
    CHECK(HOLDS(coords, row, column) && ASK(MPI_Cart_rank, grid, (int[]){1, -1}) == 5);
    CHECK(ASK(MPI_Cart_shift, grid, 0, 1, &source) == (row ? MPI_PROC_NULL : me + 3));
    CHECK(source == (row ? me - 3 : MPI_PROC_NULL));
    CHECK(ASK(MPI_Cart_shift, grid, 1, -4, &source) == 3 * row + (column + 2) % 3);
    OK(MPI_Cart_sub(grid, (int[]){0, 1}, &line));
    OK(MPI_Cart_get(line, 2, dims, periods, coords));
    CHECK(dims[0] == 3 && periods[0] == 1 && coords[0] == column && ASK(MPI_Comm_size, line) == 3);

    FAILS(ARG, "coords holds 2", MPI_Cart_rank(grid, (int[]){2, 0}, &source));
    FAILS(RANK, "rank is 6", MPI_Cart_coords(grid, 6, 2, coords));
    FAILS(DIMS, "direction is 2", MPI_Cart_shift(grid, 2, 1, coords, &source));
    FAILS(TOPOLOGY, "not a graph", MPI_Graph_neighbors_count(grid, 0, &source));
}

static void graphs(void) {
    int index[3] = {2, 2, 3}, edges[3] = {2, 1, 0}, nodes, found[3] = {9, 9, 9};
    MPI_Comm graph;
    FAILS(ARG, "edges holds 2", MPI_Graph_create(MPI_COMM_WORLD, 2, index, edges, 0, &graph));
    FAILS(ARG, "must not fall", MPI_Graph_create(MPI_COMM_WORLD, 3, edges, edges, 0, &graph));
    OK(MPI_Graph_create(MPI_COMM_WORLD, 3, index, edges, 0, &graph));
    CHECK((graph == MPI_COMM_NULL) == (me >= 3));
    if (me >= 3) return;
    CHECK(ASK(MPI_Graphdims_get, graph, &nodes) == 3 && nodes == 3 && ASK(MPI_Graph_neighbors_count, graph, 1) == 0);
    OK(MPI_Graph_neighbors(graph, 0, 3, found));
    CHECK(HOLDS(found, 2, 1, 9));
    OK(MPI_Graph_get(graph, 3, 0, found, NULL));
    CHECK(HOLDS(found, 2, 2, 3));
}

static void distributed_graphs(void) {
    int next = (me + 1) % 7, previous = (me + 6) % 7, in, out, from, to, weights[2];
    MPI_Comm ring;
    /* Each rank names the edge that leaves the next. */
    OK(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &next, (int[]){1}, (int[]){(me + 2) % 7}, &next, MPI_INFO_NULL, 0,
                             &ring));
    CHECK(ASK(MPI_Topo_test, ring) == MPI_DIST_GRAPH);
    CHECK(ASK(MPI_Dist_graph_neighbors_count, ring, &in, &out) && in == 1 && out == 1);
    OK(MPI_Dist_graph_neighbors(ring, 1, &from, &weights[0], 1, &to, &weights[1]));
    CHECK(from == previous && to == next && HOLDS(weights, previous, me));

    int *none = MPI_UNWEIGHTED;
    OK(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &next, none, 1, &previous, none, MPI_INFO_NULL, 0, &ring));
    CHECK(!ASK(MPI_Dist_graph_neighbors_count, ring, &in, &out));
    OK(MPI_Dist_graph_neighbors(ring, 1, &from, none, 1, &to, none));
    CHECK(from == next && to == previous);
    FAILS(RANK, "sources holds 7",
          MPI_Dist_graph_create_adjacent(ring, 1, &ranks, none, 0, NULL, none, MPI_INFO_NULL, 0, &ring));
}

static void test(void) {
    CHECK(ASK(MPI_Topo_test, MPI_COMM_WORLD) == MPI_UNDEFINED);
    dimensions();
    grids();
    graphs();
    distributed_graphs();
}
