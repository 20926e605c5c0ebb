/* Joins the regressions of a night's runs into one, and says since when, and what changed then. */
#pragma once

#include "history/news.h"
#include "model/result.h"

/* A node on its last healthy night. */
typedef struct {
    Value *facts; /* NULL if it had none */
    const char *at;
} LastGood;

/* `last_good` has an element for each of the night's nodes. Appends News to `news`. */
void regressions_explain(Result *night, const LastGood *last_good, const GArray *mutes,
                         GArray *news);

bool fact_is_eager_limit(const char *fact);
