/* The rules: one file for each kind of fault, listed in collect/judge.c. */
#pragma once

#include "collect/judge.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"
#include "common/words.h"

typedef void StepRule(Judge *judge, const StepLog *step);
typedef void RunRule(Judge *judge);

StepRule rule_singleton_ranks;
StepRule rule_launch_failed;
StepRule rule_corruption;
StepRule rule_thread_level;
StepRule rule_crash;
StepRule rule_rank_lost;
StepRule rule_hang;
StepRule rule_memory_growth;

RunRule rule_dead_link;
RunRule rule_link_errors;
RunRule rule_slow_link;
RunRule rule_slow_node;
RunRule rule_node_setup;
RunRule rule_duplicate_address;
RunRule rule_clock_skew;
RunRule rule_node_drift;
RunRule rule_binding;
RunRule rule_slow_transport;
RunRule rule_known_messages;
RunRule rule_incomplete;
RunRule rule_log_damaged;
RunRule rule_coverage;
