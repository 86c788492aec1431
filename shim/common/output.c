#include "shim/common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/locale.h"
#include "policy/options.h"
#include "policy/text.h"

static struct {
    const char *pattern;
    char folder[PATH_MAX]; // what a relative pattern is relative to, however the program moves about later
    char host[HOST_NAME_MAX + 1], pid[16];
    int fd;
    struct stat opened;
    bool given_up;
} output = {.fd = -1};

static void add_formatted(struct sunzi_line *line, const char *format, va_list values) {
    size_t room = sizeof line->text - line->length;
    locale_t previous = uselocale(sunzi_plain_locale());
    int wanted = vsnprintf(line->text + line->length, room, format, values);
    uselocale(previous);
    if (wanted > 0) line->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

void sunzi_line_add(struct sunzi_line *line, const char *format, ...) {
    va_list values;
    va_start(values, format);
    add_formatted(line, format, values);
    va_end(values);
}

// Returns 0 or an errno. A closed pipe or a file size limit raises a signal, which must not end the program.
static int write_line(int fd, struct sunzi_line *line) {
    sigset_t fatal, previous;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    line->text[line->length++] = '\n';
    int error = 0;
    for (size_t done = 0; done < line->length && !error;) {
        ssize_t written = write(fd, line->text + done, line->length - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            error = written ? errno : EIO;
    }
    if (error == EPIPE || error == EFBIG) sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

void sunzi_warning(const char *format, ...) {
    struct sunzi_line line = {0};
    va_list values;
    sunzi_line_add(&line, "sunzi: warning: ");
    va_start(values, format);
    add_formatted(&line, format, values);
    va_end(values);
    write_line(STDERR_FILENO, &line);
}

// False if the result is too long.
static bool expand_path(char path[PATH_MAX]) {
    size_t length = (size_t)snprintf(path, PATH_MAX, "%s%s", output.folder, *output.folder ? "/" : "");
    for (const char *at = output.pattern; *at && length < PATH_MAX; at++) {
        const char *piece = (char[]){*at, 0};
        if (at[0] == '%' && at[1] && strchr("hp%", at[1])) {
            at++;
            if (*at != '%') piece = *at == 'h' ? output.host : output.pid;
        }
        length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", piece);
    }
    return length < PATH_MAX;
}

// A program may close descriptors that it did not open, and then be given the same number for a file of its own.
static bool still_open(void) {
    struct stat now;
    return output.fd >= 0 && fstat(output.fd, &now) == 0 && now.st_dev == output.opened.st_dev &&
           now.st_ino == output.opened.st_ino;
}

// Returns 0 or an errno. O_NONBLOCK makes a FIFO with no reader fail, where it would hang.
static int open_file(void) {
    static char path[PATH_MAX]; // a quarter of the smallest stack
    if (!expand_path(path)) return ENAMETOOLONG;
    output.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    return output.fd < 0 || fcntl(output.fd, F_SETFL, O_APPEND) || fstat(output.fd, &output.opened) ? errno : 0;
}

void sunzi_output_start(const char *pattern) {
    output.pattern = pattern;
    if (pattern && *pattern != '/' && !getcwd(output.folder, sizeof output.folder)) *output.folder = 0;
    if (gethostname(output.host, sizeof output.host - 1)) snprintf(output.host, sizeof output.host, "unknown");
    sunzi_output_restart();
}

void sunzi_output_restart(void) {
    if (still_open()) close(output.fd);
    output.fd = -1;
    snprintf(output.pid, sizeof output.pid, "%d", getpid());
}

void sunzi_output_line(struct sunzi_line *line) {
    if (output.given_up) return;
    sunzi_line_add(line, " host=%s pid=%s", output.host, output.pid);
    if (!output.pattern || sunzi_means_stdout(output.pattern)) {
        write_line(output.pattern ? STDOUT_FILENO : STDERR_FILENO, line);
        return;
    }
    int error = still_open() ? 0 : open_file();
    if (!error) error = write_line(output.fd, line);
    if (!error) return;
    output.given_up = true;
    sunzi_warning("cannot write the log to SUNZI_LOG_FILE=%.800s: %s. The program runs on without it.", output.pattern,
                  sunzi_error_text(error));
}
