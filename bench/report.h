// Timing and reporting, for every benchmark.
#pragma once

#include <algorithm>
#include <chrono>
#include <print>
#include <string_view>
#include <vector>

namespace kfdsim::bench {

template <typename Work>
double measure_seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double compute_median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() / 2);
}

inline double find_minimum(std::vector<double> samples) { return std::ranges::min(samples); }

struct Comparison {
  double ours = 0;
  double baseline = 0;
};

// Alternates the two measurements, so that noise affects both equally.
template <typename Ours, typename Baseline>
Comparison compare_alternately(int rounds, Ours&& ours, Baseline&& baseline,
                               double (*summary)(std::vector<double>) = compute_median) {
  std::vector<double> our_samples, baseline_samples;
  for (int round = 0; round < rounds; ++round) {
    our_samples.push_back(ours());
    baseline_samples.push_back(baseline());
  }
  return {summary(our_samples), summary(baseline_samples)};
}

enum class Goal { at_least, at_most };

inline bool has_missed_goal = false;

// For main(): 1 if any goal was missed.
inline int get_exit_status() { return has_missed_goal ? 1 : 0; }

inline void report_goal(std::string_view name, double measured, Goal kind, double goal,
                        std::string_view detail = "") {
  const bool met = kind == Goal::at_least ? measured >= goal : measured <= goal;
  has_missed_goal |= !met;
  std::print("{:48} {:8.2f}   goal {} {:<6g} {:6}  {}\n", name, measured,
             kind == Goal::at_least ? ">=" : "<=", goal, met ? "met" : "missed", detail);
  std::fflush(stdout);
}

// A figure without a goal.
inline void report_figure(std::string_view name, double measured, std::string_view detail) {
  std::print("{:48} {:8.2f}   {:21}  {}\n", name, measured, "", detail);
}

}  // namespace kfdsim::bench
