/* One call on one line: until the server answers, it may ask things of this process.
 * ../line.py has the other end. */

#include "shim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ALIGNMENT = 4096 };

struct call {
    char name[56];
    word count, arguments[14];
};

enum operation {
    RETURN,
    READ,
    WRITE,
    SYNCHRONISE,
    MEASURE,
    ALLOCATE,
    FREE,
    DIRECTORY,
    PRINT,
    NOTIFY_EVENT,
    NOTIFY_CONTEXT,
    NOTIFY_MEMORY,
    NOTIFY_PROGRAM,
};

struct request {
    word operation, a, b, c;
};

static bool transfer(int line, void *data, size_t size, bool sending)
{
    for (char *at = data; size > 0;) {
        ssize_t done = sending ? send(line, at, size, MSG_NOSIGNAL) : recv(line, at, size, 0);
        if (done > 0) {
            at += done;
            size -= (size_t)done;
        } else if (done == 0) {
            errno = EPIPE;
            return false;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

static bool obey(int line, struct request r)
{
    void *first = (void *)r.a, *second = (void *)r.b, *third = (void *)r.c, *result = NULL;
    switch (r.operation) {
    case READ:
        return transfer(line, first, r.b, true);
    case WRITE:
        return transfer(line, first, r.b, false);
    case FREE:
        free(first);
        return true;
    case SYNCHRONISE:
        break;
    case MEASURE:
        result = (void *)strlen(first);
        break;
    case ALLOCATE:
        if (posix_memalign(&result, ALIGNMENT, r.a) != 0)
            result = NULL;
        break;
    case DIRECTORY:
        result = getcwd(NULL, 0);
        break;
    case PRINT:
        /* Through the program's own stream, so that it comes after what waits there. */
        fwrite(first, 1, r.b, stdout);
        fflush(stdout);
        break;
    case NOTIFY_EVENT:
        run_event_callback(r.a, (cl_int)r.b);
        break;
    case NOTIFY_CONTEXT:
        ((context_notify)r.a)(second, NULL, 0, third);
        break;
    case NOTIFY_MEMORY:
        ((memory_notify)r.a)(second, third);
        break;
    case NOTIFY_PROGRAM:
        ((program_notify)r.a)(second, third);
        break;
    default:
        errno = EPROTO;
        return false;
    }
    return transfer(line, &result, sizeof result, true);
}

bool converse(int line, const char *name, const word *arguments, size_t count, struct answer *answer)
{
    struct call call = {.count = count};
    snprintf(call.name, sizeof call.name, "%s", name);
    for (size_t i = 0; i < count; i++)
        call.arguments[i] = arguments[i];
    if (!transfer(line, &call, sizeof call, true))
        return false;

    struct request request;
    while (transfer(line, &request, sizeof request, false)) {
        if (request.operation == RETURN) {
            *answer = (struct answer){request.a, (cl_int)request.b};
            return true;
        }
        if (!obey(line, request))
            break;
    }
    return false;
}
