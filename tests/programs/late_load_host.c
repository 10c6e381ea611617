/* Like an interpreter, this gets the library only by loading a plug-in.
 * Usage: late_load_host PLUGIN threaded|alone */
#include "check.h"
#include "late_load.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

static struct variables variables = {.initialised = 42};
static const long constant = 7;
static _Atomic long ticks, stop;

/* If static data were moved under this thread, some of its writes would be lost. */
static void *tick(void *unused) {
    for (long own = 0; !stop; own++) {
        CHECK(ticks++ == own);
        if (own % 1000 == 0) sched_yield();
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3 && !dlopen("librushmem.so.0", RTLD_NOW | RTLD_NOLOAD));
    int is_threaded = strcmp(argv[2], "threaded") == 0;
    pthread_t thread = 0;
    if (is_threaded) CHECK(pthread_create(&thread, NULL, tick, NULL) == 0);
    while (is_threaded && !ticks) sched_yield();

    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin);
    ((Entry *)dlsym(plugin, "run"))(&variables, &constant);
    stop = 1;
    if (is_threaded) CHECK(pthread_join(thread, NULL) == 0);
    CHECK(dlclose(plugin) == 0 && variables.initialised == 42);
}
