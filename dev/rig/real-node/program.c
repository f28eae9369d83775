/*
 * The only file in the rig's images. Its environment holds a `Program` of ../programs.ts.
 *
 *   program            answers /healthz and /readyz on port 8080
 *   program --no-port  leaves the port to another container of the pod
 *   program --job      exits 0 at the time when it would become ready
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { PORT = 8080, TICK_MS = 50, MIB = 1024 * 1024, LEAK_MIB = 256, FILL_MIB = 8 };

static double number(const char *name) { return strtod(getenv(name), NULL); }
static bool flag(const char *name) { return strcmp(getenv(name), "true") == 0; }

static double seconds_on(clockid_t clock) {
  struct timespec value;
  clock_gettime(clock, &value);
  return value.tv_sec + value.tv_nsec * 1e-9;
}

/* The benchmark takes the time of a crash from its line, since Kubernetes keeps only whole seconds. */
static void log_line(const char *text) {
  fprintf(stderr, "%.3f %s: %s\n", seconds_on(CLOCK_REALTIME), getenv("VERSION"), text);
}

static void fail(const char *text) {
  log_line(text);
  exit(EXIT_FAILURE);
}

static void exit_cleanly(int signal_number) {
  (void)signal_number;
  _exit(EXIT_SUCCESS);
}

/* /dev/shm belongs to the pod, so a file there survives the container's restart. */
static bool is_first_run(void) {
  char marker[256];
  snprintf(marker, sizeof marker, "/dev/shm/%s", getenv("VERSION"));
  return mknod(marker, S_IFREG | 0600, 0) == 0;
}

static void leak_memory(void) {
  for (int count = 0; count < LEAK_MIB; count++) {
    char *block = malloc(MIB);
    if (block) explicit_bzero(block, MIB);
  }
  fail("no memory limit stopped the leak");
}

static void fill_disk(void) {
  int file = creat("/cache", 0600);
  if (file < 0 || posix_fallocate(file, 0, FILL_MIB * MIB) != 0) fail("cannot write the cache");
  close(file);
}

static int open_port(void) {
  const int yes = 1;
  const struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(PORT)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (bind(listener, (const struct sockaddr *)&any, sizeof any) != 0) fail("the port is taken");
  listen(listener, SOMAXCONN);
  return listener;
}

static void answer_probe(int listener, bool is_ready) {
  char request[2048] = {0};
  int connection = accept(listener, NULL, NULL);
  if (recv(connection, request, sizeof request - 1, 0) > 0) {
    bool passes = strstr(request, " /readyz ") ? is_ready : flag("IS_LIVE");
    const char *response = passes ? "HTTP/1.0 200 OK\r\n\r\n" : "HTTP/1.0 503 Service Unavailable\r\n\r\n";
    send(connection, response, strlen(response), MSG_NOSIGNAL);
  }
  close(connection);
}

int main(int argc, char **argv) {
  const double start = seconds_on(CLOCK_MONOTONIC);
  const bool is_job = argc > 1 && strcmp(argv[1], "--job") == 0;
  const double crash_after = number(is_first_run() ? "CRASH_AFTER" : "CRASH_AGAIN_AFTER");
  bool has_filled = false;

  signal(SIGTERM, flag("IGNORES_SIGTERM") ? SIG_IGN : exit_cleanly);
  log_line("starting");
  if (flag("LEAKS_MEMORY")) leak_memory();

  /* poll() only waits when its descriptor is negative. */
  struct pollfd port = {.fd = argc == 1 && crash_after > 0 ? open_port() : -1, .events = POLLIN};
  for (;;) {
    const double age = seconds_on(CLOCK_MONOTONIC) - start;
    const bool is_ready = age >= number("READY_AFTER");
    if (age >= crash_after) fail("lost the database connection");
    if (is_job && is_ready) return EXIT_SUCCESS;
    if (!has_filled && age >= number("FILL_DISK_AFTER")) {
      fill_disk();
      has_filled = true;
    }
    if (poll(&port, 1, TICK_MS) > 0) answer_probe(port.fd, is_ready);
  }
}
