#include "cpu/reduce/reduce.h"

#include "cpu/reduce/fast_pass.h"
#include "cpu/reduce/schedule.h"
#include "cpu/reduce/whole_slices.h"
#include "cpu/tiles/driver.h"

namespace ndfold::cpu {
namespace {

template <class Worker>
void run_schedule(const Schedule& schedule) {
  run_tiles<Worker>(
      schedule, schedule.batches, schedule.sharing,
      [](Team<Worker>& team, const Piece& outputs) { team.leader().compute(outputs, team); });
}

}  // namespace

void reduce(const Reduction& reduction) {
  const Schedule schedule(reduction);
  schedule.is_whole ? run_schedule<WholeSliceWorker>(schedule)
                    : run_schedule<ReduceWorker>(schedule);
}

}  // namespace ndfold::cpu
