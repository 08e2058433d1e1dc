/* python/native/module.c: the C API for Python, through the limited API. Handles are capsules, and
 * every call that can take long releases the GIL. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <rankscope.h>
#include <stdlib.h>
#include <string.h>

static const char job_name[] = "rankscope_job", result_name[] = "rankscope_result",
                  frame_name[] = "rankscope_frame", stream_name[] = "arrow_array_stream";

static PyObject *text_of(const char *text)
{
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

/* Takes the item's reference over. False, with an exception, if the item is NULL. */
static bool append(PyObject *list, PyObject *item)
{
    bool succeeded = list && item && PyList_Append(list, item) == 0;

    Py_XDECREF(item);
    return succeeded;
}

static PyObject *fail(PyObject *module, enum rankscope_status status,
                      const struct rankscope_error *error)
{
    PyObject *kind = PyObject_GetAttrString(module, "Failure");
    PyObject *details = kind ? Py_BuildValue("iN", (int)status, text_of(error->message)) : NULL;

    if (details)
        PyErr_SetObject(kind, details);
    Py_XDECREF(kind);
    Py_XDECREF(details);
    return NULL;
}

static void close_job(PyObject *capsule)
{
    rankscope_close(PyCapsule_GetPointer(capsule, job_name));
}

static void free_result(PyObject *capsule)
{
    rankscope_result_free(PyCapsule_GetPointer(capsule, result_name));
}

static void free_frame(PyObject *capsule)
{
    rankscope_frame_free(PyCapsule_GetPointer(capsule, frame_name));
}

static void free_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);

    if (stream->release)
        stream->release(stream);
    free(stream);
}

/* ---- Arguments ---- */

static int as_job(PyObject *capsule, void *job)
{
    return (*(void **)job = PyCapsule_GetPointer(capsule, job_name)) != NULL;
}

static int as_result(PyObject *capsule, void *result)
{
    return (*(void **)result = PyCapsule_GetPointer(capsule, result_name)) != NULL;
}

/* The texts of a tuple of bytes and Nones, which keeps them alive; then two NULLs. So a tuple of
 * names and values in turn is a list of options. The caller frees it. */
static const char **texts_of(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = count < 0 ? NULL : (const char **)calloc((size_t)count + 2, sizeof *texts);

    if (!texts && count >= 0)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);

        if (item != Py_None && PyBytes_AsStringAndSize(item, (char **)&texts[i], NULL) != 0) {
            free((void *)texts);
            return NULL;
        }
    }
    return texts;
}

static const struct rankscope_option *as_options(const char **texts)
{
    _Static_assert(sizeof(struct rankscope_option) == 2 * sizeof *texts, "a name and a value");
    return (const struct rankscope_option *)texts;
}

/* ---- Jobs ---- */

static PyObject *open_job(PyObject *module, PyObject *args)
{
    PyObject *path_tuple, *option_tuple;
    struct rankscope_error error;
    struct rankscope_job *job = NULL;

    if (!PyArg_ParseTuple(args, "OO", &path_tuple, &option_tuple))
        return NULL;

    const char **paths = texts_of(path_tuple), **options = paths ? texts_of(option_tuple) : NULL;
    PyObject *opened = NULL;
    if (options) {
        size_t count = (size_t)PyTuple_Size(path_tuple);
        PyThreadState *thread = PyEval_SaveThread();
        enum rankscope_status status =
            rankscope_open(paths, count, as_options(options), &error, &job);

        PyEval_RestoreThread(thread);
        opened = status ? fail(module, status, &error) : PyCapsule_New(job, job_name, close_job);
    }
    free((void *)paths);
    free((void *)options);
    return opened;
}

static PyObject *progress(PyObject *module, PyObject *capsule)
{
    struct rankscope_job *job;
    int64_t done_bytes, total_bytes;

    (void)module;
    if (!as_job(capsule, (void *)&job))
        return NULL;
    rankscope_progress(job, &done_bytes, &total_bytes);
    return Py_BuildValue("LL", (long long)done_bytes, (long long)total_bytes);
}

static PyObject *interrupt(PyObject *module, PyObject *capsule)
{
    struct rankscope_job *job;

    (void)module;
    if (!as_job(capsule, (void *)&job))
        return NULL;
    rankscope_interrupt(job);
    Py_RETURN_NONE;
}

enum question {
    ANALYSIS,
    SQL,
    DIFF,
    REPORT,
    EVENTS
};

/* (job, subject, options): the subject is a name, a query, another job, a path or nothing. */
static PyObject *ask(PyObject *module, PyObject *args, enum question question)
{
    struct rankscope_job *job, *other = NULL;
    PyObject *subject, *option_tuple;
    char *text = NULL;

    if (!PyArg_ParseTuple(args, "O&OO", as_job, &job, &subject, &option_tuple) ||
        (question == DIFF ? !as_job(subject, (void *)&other)
                          : PyBytes_AsStringAndSize(subject, &text, NULL) != 0))
        return NULL;

    const char **texts = texts_of(option_tuple);
    if (!texts)
        return NULL;

    const struct rankscope_option *options = as_options(texts);
    struct rankscope_result *result = NULL;
    struct rankscope_frame *frame = NULL;
    struct rankscope_error error;
    PyThreadState *thread = PyEval_SaveThread();
    enum rankscope_status status =
        question == ANALYSIS ? rankscope_run(job, text, options, &error, &result)
        : question == SQL    ? rankscope_sql(job, text, options, &error, &result)
        : question == DIFF   ? rankscope_diff(job, other, options, &error, &result)
        : question == REPORT ? rankscope_report(job, text, options, &error, &result)
                             : rankscope_events(job, options, &error, &frame, &result);

    PyEval_RestoreThread(thread);
    free((void *)texts);
    if (status)
        return fail(module, status, &error);

    PyObject *answer = PyCapsule_New(result, result_name, free_result);
    return frame ? Py_BuildValue("NN", answer, PyCapsule_New(frame, frame_name, free_frame))
                 : answer;
}

/* (jobs, options) */
static PyObject *scaling(PyObject *module, PyObject *args)
{
    PyObject *job_tuple, *option_tuple, *answer = NULL;

    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &job_tuple, &option_tuple))
        return NULL;

    size_t count = (size_t)PyTuple_Size(job_tuple), taken = 0;
    struct rankscope_job **jobs = (struct rankscope_job **)calloc(count + 1, sizeof(void *));
    if (!jobs)
        return PyErr_NoMemory();
    while (taken < count &&
           as_job(PyTuple_GetItem(job_tuple, (Py_ssize_t)taken), (void *)&jobs[taken]))
        taken++;

    const char **texts = taken == count ? texts_of(option_tuple) : NULL;
    if (texts) {
        struct rankscope_result *result = NULL;
        struct rankscope_error error;
        PyThreadState *thread = PyEval_SaveThread();
        enum rankscope_status status =
            rankscope_scaling(jobs, count, as_options(texts), &error, &result);

        PyEval_RestoreThread(thread);
        answer =
            status ? fail(module, status, &error) : PyCapsule_New(result, result_name, free_result);
    }
    free((void *)texts);
    free((void *)jobs);
    return answer;
}

#define QUESTION(function, question)                            \
    static PyObject *function(PyObject *module, PyObject *args) \
    {                                                           \
        return ask(module, args, question);                     \
    }

QUESTION(run, ANALYSIS)
QUESTION(sql, SQL)
QUESTION(diff, DIFF)
QUESTION(report, REPORT)
QUESTION(events, EVENTS)

/* ---- Results ---- */

static PyObject *result_tables(PyObject *module, PyObject *capsule)
{
    struct rankscope_result *result;
    const struct rankscope_table *table;

    (void)module;
    if (!as_result(capsule, (void *)&result))
        return NULL;

    PyObject *tables = PyList_New(0);
    for (size_t i = 0; tables && (table = rankscope_result_table(result, i)); i++) {
        struct rankscope_frame *frame = rankscope_table_frame(table);

        if (!append(tables, frame ? Py_BuildValue("sN", rankscope_table_name(table),
                                                  PyCapsule_New(frame, frame_name, free_frame))
                                  : PyErr_NoMemory()))
            Py_CLEAR(tables);
    }
    return tables;
}

/* (headlines, notes, warnings), where a warning is (file, text). */
static PyObject *result_messages(PyObject *module, PyObject *capsule)
{
    struct rankscope_result *result;
    const char *text, *file;

    (void)module;
    if (!as_result(capsule, (void *)&result))
        return NULL;

    PyObject *headlines = PyList_New(0), *notes = PyList_New(0), *warnings = PyList_New(0);
    for (size_t i = 0; headlines && (text = rankscope_result_headline(result, i)); i++)
        if (!append(headlines, text_of(text)))
            Py_CLEAR(headlines);
    for (size_t i = 0; notes && (text = rankscope_result_note(result, i)); i++)
        if (!append(notes, text_of(text)))
            Py_CLEAR(notes);
    for (size_t i = 0; warnings && (text = rankscope_result_warning(result, i, &file)); i++)
        if (!append(warnings, Py_BuildValue("NN", text_of(file), text_of(text))))
            Py_CLEAR(warnings);
    return Py_BuildValue("NNN", headlines, notes, warnings);
}

static PyObject *result_write(PyObject *module, PyObject *args)
{
    struct rankscope_result *result;
    struct rankscope_error error;
    const char *table;
    int width, fd;

    if (!PyArg_ParseTuple(args, "O&zii", as_result, &result, &table, &width, &fd))
        return NULL;

    enum rankscope_status status = rankscope_result_write(result, table, (size_t)width, fd, &error);
    if (status)
        return fail(module, status, &error);
    Py_RETURN_NONE;
}

/* ---- Frames ---- */

static PyObject *frame_length(PyObject *module, PyObject *capsule)
{
    struct rankscope_frame *frame = PyCapsule_GetPointer(capsule, frame_name);

    (void)module;
    return frame ? PyLong_FromSize_t(rankscope_frame_rows(frame)) : NULL;
}

static PyObject *frame_stream(PyObject *module, PyObject *capsule)
{
    struct rankscope_frame *frame = PyCapsule_GetPointer(capsule, frame_name);
    struct ArrowArrayStream *stream = frame ? malloc(sizeof *stream) : NULL;

    (void)module;
    if (stream && rankscope_frame_stream(frame, stream))
        return PyCapsule_New(stream, stream_name, free_stream);
    free(stream);
    return frame ? PyErr_NoMemory() : NULL;
}

static bool bit_at(const void *bits, int64_t row)
{
    return ((const uint8_t *)bits)[row / 8] >> row % 8 & 1;
}

static PyObject *value_at(const struct ArrowSchema *field, const struct ArrowArray *array,
                          int64_t row)
{
    if (array->null_count > 0 && !bit_at(array->buffers[0], row))
        Py_RETURN_NONE;
    if (field->dictionary) {
        row = ((const int32_t *)array->buffers[1])[row];
        field = field->dictionary;
        array = array->dictionary;
    }

    const void *values = array->buffers[1];
    const int32_t *starts = values;
    switch (field->format[0]) {
    case 'b':
        return PyBool_FromLong(bit_at(values, row));
    case 'i':
        return PyLong_FromLong(((const int32_t *)values)[row]);
    case 'I':
        return PyLong_FromUnsignedLong(((const uint32_t *)values)[row]);
    case 'l':
        return PyLong_FromLongLong(((const int64_t *)values)[row]);
    case 'g':
        return PyFloat_FromDouble(((const double *)values)[row]);
    default:
        return PyUnicode_FromStringAndSize((const char *)array->buffers[2] + starts[row],
                                           starts[row + 1] - starts[row]);
    }
}

/* Adds the rows from `first` to `end`, counted from this batch, to each column's list. */
static bool add_rows(PyObject *columns, const struct ArrowSchema *schema,
                     const struct ArrowArray *batch, int64_t first, int64_t end)
{
    for (int64_t column = 0; column < schema->n_children; column++) {
        PyObject *values = PyTuple_GetItem(PyList_GetItem(columns, column), 1);

        for (int64_t row = first > 0 ? first : 0; row < end && row < batch->length; row++)
            if (!append(values, value_at(schema->children[column], batch->children[column], row)))
                return false;
    }
    return true;
}

static PyObject *read_columns(struct ArrowArrayStream *stream, int64_t first, int64_t end)
{
    struct ArrowSchema schema;
    struct ArrowArray batch;

    if (stream->get_schema(stream, &schema) != 0)
        return PyErr_NoMemory();

    PyObject *columns = PyList_New(0);
    for (int64_t i = 0; columns && i < schema.n_children; i++)
        if (!append(columns, Py_BuildValue("s[]", schema.children[i]->name)))
            Py_CLEAR(columns);
    while (columns && end > 0) {
        if (stream->get_next(stream, &batch) != 0) {
            Py_CLEAR(columns);
            PyErr_NoMemory();
        }
        if (!columns || !batch.release)
            break;
        if (!add_rows(columns, &schema, &batch, first, end))
            Py_CLEAR(columns);
        first -= batch.length;
        end -= batch.length;
        batch.release(&batch);
    }
    schema.release(&schema);
    return columns;
}

/* (frame, first row, end) gives a (name, values) for each column. */
static PyObject *frame_columns(PyObject *module, PyObject *args)
{
    PyObject *frame;
    long long first, end;

    if (!PyArg_ParseTuple(args, "OLL", &frame, &first, &end))
        return NULL;

    PyObject *stream = frame_stream(module, frame);
    PyObject *columns =
        stream ? read_columns(PyCapsule_GetPointer(stream, stream_name), first, end) : NULL;
    Py_XDECREF(stream);
    return columns;
}

static PyMethodDef functions[] = {
    {"open", open_job, METH_VARARGS},
    {"progress", progress, METH_O},
    {"interrupt", interrupt, METH_O},
    {"run", run, METH_VARARGS},
    {"sql", sql, METH_VARARGS},
    {"diff", diff, METH_VARARGS},
    {"scaling", scaling, METH_VARARGS},
    {"report", report, METH_VARARGS},
    {"events", events, METH_VARARGS},
    {"result_tables", result_tables, METH_O},
    {"result_messages", result_messages, METH_O},
    {"result_write", result_write, METH_VARARGS},
    {"frame_length", frame_length, METH_O},
    {"frame_stream", frame_stream, METH_O},
    {"frame_columns", frame_columns, METH_VARARGS},
    {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "rankscope._native", NULL, -1,
                                        functions};

/* NOLINTBEGIN(readability-identifier-naming): Python looks for this name */
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    if (module &&
        (PyModule_AddStringConstant(module, "version", rankscope_version()) != 0 ||
         PyModule_AddObject(module, "Failure",
                            PyErr_NewException("rankscope._native.Failure", NULL, NULL)) != 0))
        Py_CLEAR(module);
    return module;
}
/* NOLINTEND(readability-identifier-naming) */
