// libpsl, by the protocol in ../lookups.py. It reads the list that is given.
#include <libpsl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUN = 64, PASSES = 4, MAX_VALUES = 1 << 20 };
static const char *values[MAX_VALUES], *answers[MAX_VALUES];

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int count, char **arguments) {
    FILE *file = count == 3 ? fopen(arguments[1], "r") : NULL;
    psl_ctx_t *list = file ? psl_load_file(arguments[2]) : NULL;
    if (!list) return 1;
    size_t len = 0;
    for (char line[4096]; len < MAX_VALUES && fgets(line, sizeof line, file);) {
        values[len++] = strndup(line, strcspn(line, "\n"));
    }
    for (int pass = 0; pass < PASSES; pass++, puts("")) {
        for (size_t first = 0; first < len; first += RUN) {
            long long start = now();
            for (size_t at = first; at < first + RUN; at++) answers[at] = psl_registrable_domain(list, values[at]);
            printf("%lld ", now() - start);
        }
    }
    for (size_t at = 0; at < len; at++) puts(answers[at] ? answers[at] : "");
}
