#include "probes/library/buffers.h"

#include <string.h>

/* SLACK keeps a library that overruns the guard from harming the heap at once. */
enum { RANK_STEP = 37, TINT_STEP = 50, SLACK = 512, TICK_EVERY = 1 << 20 };

static size_t bytes_of(long count)
{
    return (size_t)count * script.values.element->size;
}

long buffer_lead(void)
{
    return GUARD + script.c->of[F_SHIFTED];
}

long buffer_length(long places)
{
    return buffer_lead() + places + GUARD;
}

static int start_of(int rank, Tint tint)
{
    return RANK_STEP * rank + TINT_STEP * tint;
}

static long value_index(int rank, Tint tint, long place)
{
    if (place % TICK_EVERY == 0)
        progress_tick();
    return (start_of(rank, tint) + buffer_lead() + place) % script.values.period;
}

static void fill(Buffer *buffer, Tint tint)
{
    const Values *values = &script.values;
    long period = tint == TINT_BLANK ? 1 : values->period;
    long done = 0;
    for (; done < period && done < buffer->length; done++)
        memcpy(buffer->wanted + bytes_of(done),
               tint == TINT_BLANK
                   ? values->blank
                   : values->bytes + bytes_of(value_index(script.rank, tint, done - buffer_lead())),
               bytes_of(1));
    for (; done < buffer->length; done *= 2) {
        long more = done < buffer->length - done ? done : buffer->length - done;
        memcpy(buffer->wanted + bytes_of(done), buffer->wanted, bytes_of(more));
        progress_tick();
    }
    memcpy(buffer->memory, buffer->wanted, bytes_of(buffer->length));
}

static Arg start_arg(Tint tint)
{
    return (Arg){0, tint == TINT_BLANK ? "-1"
                    : tint == TINT_SEND
                        ? script_text("%d * rank", RANK_STEP)
                        : script_text("%d * rank + %d", RANK_STEP, start_of(0, tint))};
}

static Buffer *describe(const char *name, long places)
{
    Buffer *buffer = script_alloc(sizeof *buffer);
    *buffer = (Buffer){.name = name, .length = buffer_length(places)};
    if (script_is_live())
        buffer->wanted = script_alloc(bytes_of(buffer->length));
    return buffer;
}

Buffer *buffer_new(const char *name, long places, Tint tint)
{
    Buffer *buffer = describe(name, places);
    if (script.listing)
        DO(script_text("T *%s = fill", name), NAMED(NULL), number(buffer->length), start_arg(tint));
    if (!script_is_live())
        return buffer;
    buffer->memory = (unsigned char *)script_alloc(bytes_of(buffer->length) + 2 * SLACK) + SLACK;
    fill(buffer, tint);
    return buffer;
}

Buffer *buffer_at(const Var *pointer, long places)
{
    Buffer *buffer = describe(pointer->name, places);
    buffer->memory = (unsigned char *)value_of(pointer).value;
    return buffer;
}

void buffer_fill(Buffer *buffer, Tint tint)
{
    if (script.listing)
        DO("fill", (Arg){0, buffer->name}, number(buffer->length), start_arg(tint));
    if (script_is_live())
        fill(buffer, tint);
}

Arg buffer_arg(const Buffer *buffer, long place)
{
    long index = buffer_lead() + place;
    return (Arg){(intptr_t)buffer->memory + (intptr_t)bytes_of(index),
                 index ? script_text("%s + %ld", buffer->name, index) : buffer->name};
}

Number buffer_initial(int rank, Tint tint, long place)
{
    return script.values.numbers[value_index(rank, tint, place)];
}

void buffer_want(Buffer *buffer, long place, Number number)
{
    element_store(script.values.element, buffer->wanted + bytes_of(buffer_lead() + place), number);
}

void buffer_want_copy(Buffer *buffer, long place, int rank, Tint tint, long from)
{
    memcpy(buffer->wanted + bytes_of(buffer_lead() + place),
           script.values.bytes + bytes_of(value_index(rank, tint, from)), bytes_of(1));
}

Number buffer_wanted(const Buffer *buffer, long place)
{
    return element_load(script.values.element, buffer->wanted + bytes_of(buffer_lead() + place));
}

/* The reproducer's index counts the guard elements too, which would mislead in a sentence. */
static void name_element(const Buffer *buffer, long index)
{
    char *name = script.verdict.element;
    if (index < buffer_lead() || index >= buffer->length - GUARD)
        append(name, NAME_TEXT, "an element %s %s", index < buffer_lead() ? "before" : "past",
               buffer->name);
    else
        append(name, NAME_TEXT, "element %ld of %s", index - buffer_lead(), buffer->name);
}

/* By value, since padding and the sign of zero may differ. Returns whether it is right. */
static bool check_element(const Buffer *buffer, long index)
{
    const Element *element = script.values.element;
    bool truth = script.values.only_truth;
    Number actual = element_load(element, buffer->memory + bytes_of(index));
    Number wanted = element_load(element, buffer->wanted + bytes_of(index));
    for (int i = 0; i < 2; i++) {
        long double is = truth ? actual.parts[i] != 0 : actual.parts[i];
        long double ought = truth ? wanted.parts[i] != 0 : wanted.parts[i];
        if (is == ought)
            continue;
        char expression[NAME_TEXT] = "";
        append(expression, sizeof expression, "%s%s[%ld]%s", truth ? "!!" : "", buffer->name, index,
               i                        ? ".w"
               : element->parts[1].kind ? ".v"
                                        : "");
        script_wrong(expression, &element->parts[i], is, ought);
        name_element(buffer, index);
        return false;
    }
    return true;
}

void buffer_check(bool mine, const Buffer *buffer)
{
    if (!script_check(mine) ||
        memcmp(buffer->memory, buffer->wanted, bytes_of(buffer->length)) == 0)
        return;
    for (long index = 0; index < buffer->length; index++) {
        long place = index - buffer_lead();
        if (index % TICK_EVERY == 0)
            progress_tick();
        if ((place < buffer->open_from || place >= buffer->open_to) &&
            !check_element(buffer, index))
            return;
    }
}

void buffers_print_fill(FILE *out)
{
    const Values *values = &script.values;
    const Element *element = values->element;
    fprintf(out, "typedef %s T;\n", element->c_type);
    fputs("static T *fill(T *p, long n, int start) { /* blank for a start of -1 */\n", out);
    for (int k = 0; values->listed && k < LISTED; k++) {
        char literal[LITERAL_TEXT];
        part_literal(element->parts, values->numbers[k].parts[0], literal);
        fprintf(out, "%s%s%s", k ? ", " : "    const long double values[] = {", literal,
                k == LISTED - 1 ? "};\n" : "");
    }
    const char *first = values->listed ? "values[k]" : "k + 1";
    fprintf(out,
            "    p = p ? p : malloc(n * sizeof(T));\n"
            "    for (long i = 0, k = start %% %d; i < n; i++, k = (k + 1) %% %d)\n",
            values->period, values->period);
    if (element->parts[1].kind)
        fprintf(out, "        p[i] = start < 0 ? (T){%d, %d} : (T){%s, %s};\n", BLANK, BLANK, first,
                element->group == PAIR ? "k" : "k % 3");
    else
        fprintf(out, "        p[i] = start < 0 ? %d : %s;\n", BLANK, first);
    fputs("    return p;\n}\n", out);
}
