// Annotations on several ranks: each acts out a ring, with two chunks in flight to its neighbour.
#include <megatrace.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

constexpr int kChunks = 4;

int setting(const char *torchrun_name, const char *mpirun_name, int fallback) {
  const char *value = std::getenv(torchrun_name);
  if (!value) value = std::getenv(mpirun_name);
  return value ? static_cast<int>(std::strtol(value, nullptr, 10)) : fallback;
}

void work(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

}  // namespace

int main() {
  const int rank = setting("RANK", "OMPI_COMM_WORLD_RANK", 0);
  const int size = setting("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", 1);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;

  const megatrace::Tracer tracer("hello");
  megatrace::Record ring(tracer, "ring");
  ring.metaInt("chunks", kChunks);
  {
    const megatrace::Interval setup(ring, "setup");
    work(1 + rank);
  }
  for (int chunk = 0; chunk <= kChunks; chunk++) {
    if (chunk < kChunks) ring.beginInterval("send", chunk, next).metaInt("bytes", 4096);
    work(2);
    if (chunk > 0) {
      ring.endInterval("send", chunk - 1);
      ring.point("received", chunk - 1, previous);
    }
  }
  std::printf("hello from rank %d of %d\n", rank, size);
}
