/* A stand-in for /dev/knem, as a library for LD_PRELOAD. It is compiled against the driver's own header.
 *
 * KNEM_MOCK_FILE names an empty file, in which a job's processes keep their regions and counts. KNEM_MOCK holds words
 * that change the device: see `plays`. Where the driver would refuse a request as wrong, this ends the process, since
 * the engine would hide the refusal by using another path. */
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <fcntl.h>
#include <knem_io.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { REGIONS = 1 << 20, REQUESTS_BEFORE_FAILURE = 9 };

typedef struct {
    _Atomic uint64_t cookie;
    struct knem_cmd_param_iovec memory;
    uint32_t protection;
    pid_t owner;
    atomic_int users;
} Region;

static struct {
    /* The test reads these from the start of the file. */
    _Atomic uint64_t created, destroyed, cpu_copies, dma_copies, background_copies, most_in_flight, failures;
    Region regions[REGIONS];
} *device;

static struct stat device_status;
static _Atomic knem_status_t *statuses;
static size_t slots;
static atomic_uint in_flight;

typedef struct {
    Region *region;
    struct iovec local, remote;
    struct knem_cmd_inline_copy request;
    bool fails;
} Copy;

static bool plays(const char *word) {
    const char *words = getenv("KNEM_MOCK");
    return words && strstr(words, word);
}

static bool fails_now(const char *word, uint64_t earlier) {
    return plays(word) && earlier >= REQUESTS_BEFORE_FAILURE && ++device->failures;
}

static bool is_device(int file) {
    struct stat status;
    return device && !fstat(file, &status) && status.st_ino == device_status.st_ino &&
           status.st_dev == device_status.st_dev;
}

static int open_device(int flags) {
    if (plays("forbidden")) return errno = EACCES, -1;
    CHECK((flags & O_ACCMODE) == O_RDWR && flags & O_CLOEXEC);
    int file = openat(AT_FDCWD, getenv("KNEM_MOCK_FILE"), flags);
    CHECK(file >= 0 && !ftruncate(file, sizeof *device) && !fstat(file, &device_status));
    device = (void *)syscall(SYS_mmap, NULL, sizeof *device, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(device != MAP_FAILED);
    /* The copies are really process_vm_readv's, which under Yama needs this. */
    prctl(PR_SET_PTRACER, getppid());
    return file;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return strcmp(path, KNEM_DEVICE_FILENAME) ? openat(AT_FDCWD, path, flags, mode) : open_device(flags);
}

void *mmap(void *address, size_t length, int protection, int flags, int file, off_t offset) {
    if (!is_device(file)) return (void *)syscall(SYS_mmap, address, length, protection, flags, file, offset);
    if (plays("unmappable")) return errno = ENOMEM, MAP_FAILED;
    CHECK(!statuses && length > 0 && offset == KNEM_STATUS_ARRAY_FILE_OFFSET && flags & MAP_SHARED);
    slots = length / sizeof(knem_status_t);
    return statuses = mmap(address, length, protection, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

__attribute__((alias("open"))) int open64(const char *, int, ...);
__attribute__((alias("mmap"))) void *mmap64(void *, size_t, int, int, int, off64_t);

/* The driver pins these pages, so they must be mapped. It takes longer lists too, but the engine sends none. */
static struct knem_cmd_param_iovec only_segment(uint64_t array, uint32_t count) {
    CHECK(count == 1);
    struct knem_cmd_param_iovec segment = *(struct knem_cmd_param_iovec *)array;
    uint64_t skew = segment.base % sysconf(_SC_PAGESIZE);
    CHECK(!msync((void *)(segment.base - skew), segment.len + skew, MS_ASYNC));
    return segment;
}

static Region *region_of(knem_cookie_t cookie) {
    Region *region = &device->regions[~cookie % REGIONS];
    CHECK(cookie && region->cookie == cookie);
    return region;
}

static int create(struct knem_cmd_create_region *request) {
    CHECK(request->flags == 0 && request->protection && !(request->protection & ~(PROT_READ | PROT_WRITE)));
    if (fails_now("out_of_regions", device->created)) return errno = ENOMEM, -1;
    uint64_t number = device->created++;
    Region *region = &device->regions[number % REGIONS];
    CHECK(!region->cookie);
    region->memory = only_segment(request->iovec_array, request->iovec_nr);
    region->protection = request->protection, region->owner = getpid();
    region->cookie = request->cookie = ~number;
    return 0;
}

static int destroy(knem_cookie_t *cookie) {
    Region *region = region_of(*cookie);
    /* The driver would allow it during a copy, but the buffer is then its program's again. */
    CHECK(region->owner == getpid() && region->users == 0);
    region->cookie = 0;
    device->destroyed++;
    return 0;
}

static knem_status_t perform(Copy copy) {
    long call = copy.request.write ? SYS_process_vm_writev : SYS_process_vm_readv;
    if (copy.fails) copy.local.iov_len /= 2;
    while (copy.local.iov_len > 0 && copy.remote.iov_len > 0 && !plays("pretends")) {
        ssize_t moved = syscall(call, copy.region->owner, &copy.local, 1, &copy.remote, 1, 0);
        CHECK(moved > 0);
        copy.local = (struct iovec){(char *)copy.local.iov_base + moved, copy.local.iov_len - moved};
        copy.remote = (struct iovec){(char *)copy.remote.iov_base + moved, copy.remote.iov_len - moved};
    }
    copy.region->users--;
    return copy.fails ? KNEM_STATUS_FAILED : KNEM_STATUS_SUCCESS;
}

static atomic_bool is_slot_busy[1 << 16];

static void *perform_later(void *argument) {
    Copy copy = *(Copy *)argument;
    free(argument);
    usleep(1000);
    knem_status_t status = perform(copy);
    in_flight--;
    is_slot_busy[copy.request.async_status_index] = false;
    statuses[copy.request.async_status_index] = status;
    return NULL;
}

static void put_off(Copy copy) {
    uint32_t slot = copy.request.async_status_index;
    CHECK(slot < slots && !atomic_exchange(&is_slot_busy[slot], true));
    statuses[slot] = KNEM_STATUS_PENDING;
    uint64_t now = ++in_flight;
    if (now > device->most_in_flight) device->most_in_flight = now;
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, perform_later, memcpy(malloc(sizeof copy), &copy, sizeof copy)));
    pthread_detach(thread);
}

static int inline_copy(struct knem_cmd_inline_copy *request) {
    bool is_dma = request->flags & KNEM_FLAG_DMA, is_background = request->flags & KNEM_FLAG_ANY_ASYNC_MASK;
    CHECK(!(request->flags & ~KNEM_FLAG_ANY_COPY_MASK));
    CHECK(is_dma ? plays("dma") : !(request->flags & KNEM_FLAG_ANY_DMA_MASK));
    Region *region = region_of(request->remote_cookie);
    CHECK(region->protection & (request->write ? PROT_WRITE : PROT_READ));
    CHECK(request->remote_offset <= region->memory.len);

    uint64_t earlier = device->cpu_copies + device->dma_copies + device->background_copies;
    if (fails_now("rejects_copies", earlier)) return errno = ENOMEM, -1;
    ++*(is_background ? &device->background_copies : is_dma ? &device->dma_copies : &device->cpu_copies);
    region->users++;
    struct knem_cmd_param_iovec local = only_segment(request->local_iovec_array, request->local_iovec_nr);
    Copy copy = {
        .region = region,
        .local = {(void *)local.base, local.len},
        .remote = {(void *)(region->memory.base + request->remote_offset), region->memory.len - request->remote_offset},
        .request = *request,
        .fails = fails_now("botches_copies", earlier),
    };
    if (is_background) put_off(copy);
    request->current_status = is_background ? KNEM_STATUS_PENDING : perform(copy);
    return 0;
}

int ioctl(int file, unsigned long command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (!is_device(file)) return syscall(SYS_ioctl, file, command, argument);
    if ((uint32_t)command == KNEM_CMD_GET_INFO) {
        *(struct knem_cmd_info *)argument = (struct knem_cmd_info){
            .abi = KNEM_ABI_VERSION - plays("old_abi"),
            .features = plays("dma") ? KNEM_FEATURE_DMA : 0,
        };
        return 0;
    }
    CHECK(!plays("old_abi"));
    switch ((uint32_t)command) {
    case KNEM_CMD_CREATE_REGION: return create(argument);
    case KNEM_CMD_DESTROY_REGION: return destroy(argument);
    case KNEM_CMD_INLINE_COPY: return inline_copy(argument);
    default: CHECK(!"the command is one that this mock knows");
    }
}
