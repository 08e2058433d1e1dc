/* analyze/domains.h: the options --domain and --name, which choose events by sort and by name. */
#ifndef RS_ANALYZE_DOMAINS_H
#define RS_ANALYZE_DOMAINS_H

#include "base/settings.h"
#include "model/events.h"

#define RS_DOMAIN_OPTION                                                                       \
    {                                                                                          \
        "domain", "LIST", "only these of kernel, copy, api, op, annotation, python and sample" \
    }
#define RS_NAME_OPTION                                                                        \
    {                                                                                         \
        "name", "TEXT", "only names that contain TEXT or match it (* and ?); may be repeated" \
    }

/* A bit for each chosen domain; by default all but Python frames. */
enum rs_status rs_domains_parse(const struct rs_settings *settings, struct rs_error *error,
                                unsigned *domains);

bool rs_name_is_chosen(const struct rs_settings *settings, const char *name);

#endif
