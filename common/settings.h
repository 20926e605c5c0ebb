/* Every setting, with its type and default. A set of values is a JSON object keyed by
 * "section.key". A run stores the set that it used; a key that it lacks has its default. */
#pragma once

#include "common/fields.h"

typedef enum {
    SETTING_TEXT,
    SETTING_FLAG,
    SETTING_COUNT,
    SETTING_NUMBER,
    SETTING_SECONDS,
    SETTING_RATE, /* in bytes a second */
    SETTING_BYTES,
    SETTING_CHOICE,  /* one of `words` */
    SETTING_CHOICES, /* a list of `words` */
    SETTING_COUNTS,  /* a list of counts and `words` */
    SETTING_MUTES,   /* a list of CODE or CODE:HOSTS */
} SettingType;

typedef struct {
    const char *name;
    SettingType type;
    const char *fallback; /* the default, as a user would write it */
    double min;
    double max;
    const char *words; /* separated by spaces; where given, "auto" may stand for a count */
} Setting;

/* Ends with a NULL name. */
extern const Setting settings_table[];

/* All defaults. */
json_t *settings_new(void);

/* Parses `text` as the value of the setting `name`. */
bool settings_set(json_t *settings, const char *name, const char *text, GError **error);

/* Applies an INI file. */
bool settings_load(json_t *settings, const char *path, GError **error);

/* Adds the default of each setting that is missing or of the wrong type. */
void settings_complete(json_t *settings);

/* A copy for a run to store. It lacks commands, which may hold passwords and no judging needs. */
json_t *settings_to_store(const json_t *settings);

/* An INI file that gives exactly these values. */
char *settings_to_text(const json_t *settings);

/* The same, of only those that are set and are not the default. */
char *settings_changes_to_text(const json_t *settings);
