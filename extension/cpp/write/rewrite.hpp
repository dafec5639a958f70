// Runs the jobs of a merge, rewrite or flush.
#pragma once

#include "engine/engine.hpp"

namespace ducklake {

struct Jobs;

void RunJobs(const Engine &engine, const Jobs &jobs);

} // namespace ducklake
