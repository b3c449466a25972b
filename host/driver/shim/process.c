/* The server's process, and the lines to it. A line is a socket pair that carries one call at a
 * time, so each thread in a call has its own. New ones are passed over the control socket, whose
 * closing tells the server that the program is gone. */

#include "shim.h"

#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTROL_IN_SERVER = 3 };

struct line {
    int socket;
    bool busy;
    struct line *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct line *lines;
static int control = -1;
static pid_t server;
static bool started;
static atomic_bool lost;

static void give_up(const char *what, int error)
{
    if (!atomic_exchange(&lost, true))
        fprintf(stderr, "clweave: error: %s (%s); OpenCL calls now fail\n", what, strerror(error));
}

/* The server uses these two lines between calls: for queued transfers, and for callbacks. */

static void *lend_memory(void *unused)
{
    while (!lost)
        forward("lend_memory", NULL, 0);
    return unused;
}

static void *lend_callbacks(void *unused)
{
    forward("lend_callbacks", NULL, 0);
    fail_event_callbacks();
    return unused;
}

static int start_thread(void *(*work)(void *))
{
    /* The program's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? error : pthread_detach(thread);
}

static int spawn(int socket)
{
    char handles[80];
    snprintf(handles, sizeof handles, "%p,%p,%p,%x", (void *)&dispatch, (void *)&the_platform,
             (void *)the_devices, count_devices());
    char *command[] = {SERVER_COMMAND, handles, NULL};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, CONTROL_IN_SERVER);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    /* The server lets Ctrl-C in when it is ready for it. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawn(&server, command[0], &files, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* Neither end takes the place of a standard stream that the program has closed. */
static bool open_pair(int ends[2])
{
    int low[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, low) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        ends[i] = fcntl(low[i], F_DUPFD_CLOEXEC, CONTROL_IN_SERVER + 1);
        close(low[i]);
    }
    return ends[0] >= 0 && ends[1] >= 0;
}

static int start_server(void)
{
    int ends[2];
    if (!open_pair(ends))
        return errno;
    control = ends[0];
    int error = spawn(ends[1]);
    close(ends[1]);
    if (!error)
        error = start_thread(lend_memory);
    return error ? error : start_thread(lend_callbacks);
}

static bool pass_to_server(int socket)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof socket)];
    } rights = {.header = {.cmsg_len = CMSG_LEN(sizeof socket),
                           .cmsg_level = SOL_SOCKET,
                           .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&rights.header), &socket, sizeof socket);
    struct iovec byte = {.iov_base = "", .iov_len = 1};
    struct msghdr message = {
        .msg_iov = &byte, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    return TEMP_FAILURE_RETRY(sendmsg(control, &message, MSG_NOSIGNAL)) == 1;
}

static struct line *open_line(void)
{
    int ends[2];
    if (!open_pair(ends))
        return NULL;
    struct line *line = pass_to_server(ends[1]) ? malloc(sizeof *line) : NULL;
    close(ends[1]);
    if (line == NULL) {
        close(ends[0]);
        return NULL;
    }
    *line = (struct line){.socket = ends[0], .next = lines};
    return lines = line;
}

static struct line *take_line(void)
{
    pthread_mutex_lock(&lock);
    if (!started) {
        started = true;
        int error = start_server();
        if (error)
            give_up("cannot start the server with " PYTHON, error);
    }
    struct line *line = lost ? NULL : lines;
    while (line != NULL && line->busy)
        line = line->next;
    if (line == NULL && !lost && (line = open_line()) == NULL)
        give_up("cannot reach the server", errno);
    if (line != NULL)
        line->busy = true;
    pthread_mutex_unlock(&lock);
    return line;
}

struct answer forward(const char *name, const word *arguments, size_t count)
{
    struct answer answer = {0, CL_OUT_OF_RESOURCES};
    struct line *line = take_line();
    if (line == NULL)
        return answer;
    bool usable = converse(line->socket, name, arguments, count, &answer);
    if (!usable && errno == EFAULT)
        fprintf(stderr, "clweave: error: the program gave OpenCL a pointer to unusable memory\n");
    else if (!usable)
        give_up("the server has ended", errno);

    pthread_mutex_lock(&lock);
    if (usable) {
        line->busy = false;
    } else {
        close(line->socket);
        line->socket = -1;
    }
    pthread_mutex_unlock(&lock);
    return answer;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void after_fork_in_parent(void) { pthread_mutex_unlock(&lock); }

/* The child must not keep its parent's server alive. It gets its own if it needs one. */
static void after_fork_in_child(void)
{
    for (; lines != NULL; lines = lines->next)
        close(lines->socket);
    close(control);
    control = -1;
    server = 0;
    lost = started = false;
    forget_event_callbacks();
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* This runs after the program's own exit handlers, so only its streams remain to be flushed. */
__attribute__((destructor)) static void leave(void)
{
    if (server == 0)
        return;
    bool unnoticed_failures = forward("leave", NULL, 0).value != 0;
    lost = true;
    shutdown(control, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(server, NULL, 0));
    if (unnoticed_failures) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}
