/* Checks the collectives that move data against a model, for teams and active sets alike. */
#ifndef MOVEMENT_H
#define MOVEMENT_H

#include "group.h"

typedef enum { BROADCAST, COLLECT, FCOLLECT, ALLTOALL, ALLTOALLS } Movement;
static const char *const MOVEMENTS[] = {"broadcast", "collect", "fcollect", "alltoall", "alltoalls"};

/* The strides for ALLTOALLS. */
enum { DST = 3, SST = 2 };

/* Makes the call on the group's buffers, and returns its status. */
typedef int Move(Movement movement, size_t count, int root);

/* In a collect some members give nothing, and no two others give as much. */
static size_t contribution(Movement movement, size_t count, int member) {
    return movement != COLLECT ? count : member % 3 == 1 ? 0 : count + member;
}

/* What one member has for another. Groups that run side by side have different data. */
static const unsigned char *parcel(size_t serial, Movement movement, int from, int to) {
    return noise(serial + (group.first + from * group.stride) * MOST_PES + (movement >= ALLTOALL ? to : 0));
}

/* Returns the length of the source in bytes. */
static size_t fill_source(size_t serial, Movement movement, size_t count, size_t size) {
    size_t bytes = contribution(movement, count, group.me) * size;
    int parcels = movement >= ALLTOALL ? group.size : 1;
    for (int to = 0; to < parcels; to++) {
        const unsigned char *data = parcel(serial, movement, group.me, to);
        if (movement != ALLTOALLS) memcpy(group.source + to * bytes, data, bytes);
        for (size_t i = 0; movement == ALLTOALLS && i < bytes; i += size) {
            memcpy(group.source + (to * bytes + i) * SST, data + i, size);
        }
    }
    return parcels * bytes * (movement == ALLTOALLS ? SST : 1);
}

/* Returns how many bytes of the destination it has accounted for. */
static size_t check_dest(size_t serial, Movement movement, size_t count, size_t size, int root) {
    const unsigned char *next = group.dest;
    for (int from = 0; from < group.size; from++) {
        /* Only a team's broadcast writes to the root's destination. */
        if (movement == BROADCAST && (from != root || (group.sync && group.me == root))) continue;
        const unsigned char *data = parcel(serial, movement, from, group.me);
        size_t bytes = contribution(movement, count, from) * size;
        if (movement != ALLTOALLS) {
            EXPECT(memcmp(next, data, bytes) == 0);
            next += bytes;
        }
        for (size_t i = 0; movement == ALLTOALLS && i < bytes; i += size, next += DST * size) {
            EXPECT(memcmp(next, data + i, size) == 0 && untouched(next + size, (DST - 1) * size));
        }
    }
    return next - group.dest;
}

static void check_movement(const char *name, size_t size, Move *move, Movement movement, size_t count) {
    static size_t serial;
    int root = (int)(scramble(++serial) % group.size);
    size_t room = (count + MOST_PES) * size * (movement == BROADCAST ? 1 : group.size), written = 0;
    if (movement == ALLTOALLS) room *= DST;
    CASE("%s %s of %zu, root %d, %s", name, MOVEMENTS[movement], count, root, group.label);
    clear_with_guards(group.dest, room);
    shmem_barrier_all();
    if (group.me >= 0) {
        /* A source is only ready while its owner is in the call. */
        size_t bytes = fill_source(serial, movement, count, size);
        EXPECT(move(movement, contribution(movement, count, group.me), root) == 0);
        memset(group.source, 0, bytes);
        written = check_dest(serial, movement, count, size, root);
    }
    EXPECT(untouched(group.dest + written, room - written) && guards_hold(group.dest, room));
    EXPECT(sync_is_restored());
}

static void check_movements(const char *name, size_t size, Move *move, int with_long_lengths) {
    for (int movement = BROADCAST; movement <= ALLTOALLS; movement++) {
        for (size_t i = 0; i < LENGTH(SHORT_LENGTHS); i++) {
            check_movement(name, size, move, (Movement)movement, elements_in(SHORT_LENGTHS[i], size));
        }
        /* With its gaps, the longest strided exchange would not fit. */
        size_t lengths = THOROUGH && with_long_lengths ? LENGTH(LONG_LENGTHS) - (movement == ALLTOALLS) : 0;
        for (size_t i = 0; i < lengths; i++) {
            check_movement(name, size, move, (Movement)movement, elements_in(LONG_LENGTHS[i], size));
        }
    }
}

#endif
