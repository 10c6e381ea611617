/* What late_load_host.c lends to late_load_plugin.c: variables that lie in the executable. */
enum { LEN = 20000 };

struct variables {
    long initialised, counter, released, lock, array[LEN], gathered[LEN];
};

typedef void Entry(struct variables *variables, const long *constant);
