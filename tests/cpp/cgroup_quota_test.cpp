// A cgroup's CPU quota, read from folders that stand for /proc and /sys.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "cpu/runtime/processors.h"

namespace ndfold::cgroup_quota_test {

class CgroupQuota : public testing::Test {
 protected:
  ~CgroupQuota() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  int quota() const { return cpu::cgroup_quota(root_); }

 private:
  std::string root_ = testing::TempDir() + "ndfold-cgroups-" + std::to_string(getpid());
};

TEST_F(CgroupQuota, IsTheTightestAmongTheAncestorsRoundedUp) {
  EXPECT_EQ(quota(), 0);
  write("/proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate");
  write("/proc/self/cgroup", "0::/pods/a:b/job");
  write("/sys/fs/cgroup/pods/a:b/job/cpu.max", "max 100000");
  write("/sys/fs/cgroup/pods/other/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), 0);
  write("/sys/fs/cgroup/pods/a:b/job/cpu.max", "800000 100000");
  EXPECT_EQ(quota(), 8);
  write("/sys/fs/cgroup/pods/cpu.max", "125000 50000");
  EXPECT_EQ(quota(), 3);
  write("/sys/fs/cgroup/cpu.max", "1000 100000");
  EXPECT_EQ(quota(), 1);
}

TEST_F(CgroupQuota, OfAContainerInItsOwnNamespace) {
  write("/proc/self/mountinfo", R"(30 22 0:26 / /my\040groups ro - cgroup2 cgroup rw)");
  write("/proc/self/cgroup", "0::/");
  write("/my groups/cpu.max", "200000 100000");
  EXPECT_EQ(quota(), 2);
  write("/proc/self/cgroup", "0::/../moved");
  EXPECT_EQ(quota(), 0);
}

TEST_F(CgroupQuota, OfVersion1BelowTheTopOfItsMount) {
  write("/proc/self/mountinfo",
        "31 22 0:27 /box /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 /box /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw");
  write("/proc/self/cgroup", "3:cpuset:/box/else\n2:cpu,cpuacct:/box/job\n0::/");
  const std::string top = "/sys/fs/cgroup/cpu,cpuacct";
  write(top + "/cpu.cfs_period_us", "100000");
  write(top + "/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(quota(), 0);
  write(top + "/cpu.cfs_quota_us", "600000");
  EXPECT_EQ(quota(), 6);
  write(top + "/job/cpu.cfs_period_us", "100000");
  write(top + "/job/cpu.cfs_quota_us", "350000");
  EXPECT_EQ(quota(), 4);
  write("/proc/self/cgroup", "2:cpu,cpuacct:/boxes/job");
  EXPECT_EQ(quota(), 0);
}

TEST_F(CgroupQuota, IsNoneIfTheFilesMakeNoSense) {
  write("/proc/self/mountinfo", "\nshort line\n30 22 0:26 / /groups rw - cgroup2 cgroup2 rw");
  write("/proc/self/cgroup", "0::/");
  for (const char* text : {"", "100000", "100000 0", "a b", "99999999999999999999 1"}) {
    write("/groups/cpu.max", text);
    EXPECT_EQ(quota(), 0) << text;
  }
}

}  // namespace ndfold::cgroup_quota_test
