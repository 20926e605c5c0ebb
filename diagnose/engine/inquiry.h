/* Symptoms that no cause explains. Every run of one probe in one shape is an observation; from
 * those it follows who is named, and what to run next. */
#pragma once

#include "diagnose/engine/locate.h"
#include "diagnose/engine/statements.h"

typedef struct {
    const Step *first;    /* that failed */
    GPtrArray *symptoms;  /* Symptom, in the order of the observations that they begin */
    GArray *observations; /* Observation: one for each symptom, then the passes */
    Location location;
    bool failed_again; /* in a retest */
    bool passed_again; /* on all the nodes of `first` that can still run */
} Inquiry;

/* Turns the unexplained symptoms into findings, one for each fault. */
void inquire(Diagnosis *diagnosis);

/* Leaves those of `named` as the finding's suspects, and completes its wording. */
void symptom_settle(const Run *run, Symptom *symptom, GPtrArray *named);

const Symptom *inquiry_symptom(const Inquiry *inquiry, const Observation *failure);

/* The partners with which a suspect node has failed again, and how many that takes as proof. */
GPtrArray *inquiry_partners(const Inquiry *inquiry, const Suspect *suspect);
guint inquiry_partners_needed(const Inquiry *inquiry, const Suspect *suspect);

/* The fault followed the node, and left with it. */
bool inquiry_confirms(const Inquiry *inquiry, const Suspect *suspect);
