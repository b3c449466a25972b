/* Event callbacks are kept on this side, since a program may wait for nothing else: if the server
 * dies, each is still called, with an error. */

#include "shim.h"

#include <pthread.h>
#include <stdlib.h>

struct callback {
    word key;
    event_notify notify;
    cl_event event;
    void *data;
    struct callback *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct callback *pending, **end = &pending;
static word last_key;

enum { ANY_KEY };

/* Whoever takes a callback out of the list is the only one to call it. */
static struct callback *take(word key)
{
    pthread_mutex_lock(&lock);
    struct callback **link = &pending;
    while (*link != NULL && key != ANY_KEY && (*link)->key != key)
        link = &(*link)->next;
    struct callback *found = *link;
    if (found != NULL && (*link = found->next) == NULL)
        end = link;
    pthread_mutex_unlock(&lock);
    return found;
}

static bool run(struct callback *callback, cl_int status)
{
    if (callback == NULL)
        return false;
    callback->notify(callback->event, status, callback->data);
    free(callback);
    return true;
}

cl_int CL_API_CALL set_event_callback(cl_event event, cl_int type, event_notify notify, void *data)
{
    if (notify == NULL)
        return CL_INVALID_VALUE;
    struct callback *callback = malloc(sizeof *callback);
    if (callback == NULL)
        return CL_OUT_OF_HOST_MEMORY;
    pthread_mutex_lock(&lock);
    word key = ++last_key;
    *callback = (struct callback){key, notify, event, data, NULL};
    *end = callback;
    end = &callback->next;
    pthread_mutex_unlock(&lock);

    word arguments[] = {(word)event, (word)type, key};
    cl_int status = forward("clSetEventCallback", arguments, COUNT(arguments)).status;
    /* If the server dies before it answers, another thread may have taken the callback to call it.
     * An error would then tell the program that `data` is still its own to free. */
    if (status == CL_SUCCESS || take(key) == NULL)
        return CL_SUCCESS;
    free(callback);
    return status;
}

void run_event_callback(word key, cl_int status) { run(take(key), status); }

void fail_event_callbacks(void)
{
    while (run(take(ANY_KEY), CL_OUT_OF_RESOURCES))
        continue;
}

/* For the child of a fork, in which the thread that held the lock is gone. */
void forget_event_callbacks(void)
{
    pthread_mutex_init(&lock, NULL);
    pending = NULL;
    end = &pending;
}
