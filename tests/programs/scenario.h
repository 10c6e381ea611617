/* For programs whose first argument names what they are to do. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "check.h"
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Begins a branch of a function that has the name in `scenario`. */
#define WHEN(name) else if (strcmp(scenario, #name) == 0)
#define SCENARIOS if (!scenario) CHECK(!"a scenario is named");
#define NO_OTHERS else CHECK(!"the scenario is known");

/* Waits for a child that is to exit, and returns its status. */
static inline int status_of(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

#endif
