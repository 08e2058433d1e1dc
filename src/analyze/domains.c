/* analyze/domains.c: the options --domain and --name. */
#include "analyze/domains.h"

enum rs_status rs_domains_parse(const struct rs_settings *settings, struct rs_error *error,
                                unsigned *domains)
{
    const char *names[RS_DOMAIN_NONE + 1];
    unsigned chosen = 0;
    size_t position = 0;

    for (int domain = 0; domain <= RS_DOMAIN_NONE; domain++)
        names[domain] = rs_domain_name(domain);
    for (const char *list; (list = rs_settings_next(settings, "domain", &position));) {
        for (struct rs_bytes rest = rs_bytes_of(list), word; rs_bytes_split(&rest, ',', &word);) {
            size_t domain;
            enum rs_status status =
                rs_settings_choose("domain", rs_bytes_trim(word), names, error, &domain);

            if (status != RS_OK)
                return status;
            chosen |= 1u << domain;
        }
    }
    *domains = chosen ? chosen : (1u << RS_DOMAIN_PYTHON) - 1;
    return RS_OK;
}

bool rs_name_is_chosen(const struct rs_settings *settings, const char *name)
{
    size_t position = 0;

    for (const char *filter; (filter = rs_settings_next(settings, "name", &position));)
        if (rs_name_matches(filter, name))
            return true;
    return !rs_settings_has(settings, "name");
}
