#include "base/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

#define LONGEST_LABEL 63

static const unsigned char MAPPED_PREFIX[12] = {[10] = 0xFF, [11] = 0xFF};

static struct host_address address_of_ipv4(const void *four_bytes)
{
    struct host_address address;
    memcpy(address.bytes, MAPPED_PREFIX, sizeof MAPPED_PREFIX);
    memcpy(address.bytes + sizeof MAPPED_PREFIX, four_bytes, 4);
    return address;
}

static bool is_ipv4(const struct host_address *address)
{
    return memcmp(address->bytes, MAPPED_PREFIX, sizeof MAPPED_PREFIX) == 0;
}

struct host_label host_label_of(const struct host *host, uint16_t port)
{
    struct host_label label;
    bool bracketed = strchr(host->name, ':') != NULL;
    snprintf(label.text, sizeof label.text, "%s%s%s:%u", bracketed ? "[" : "", host->name,
             bracketed ? "]" : "", port);
    return label;
}

bool host_address_from_socket(const struct sockaddr *socket_address, struct host_address *address)
{
    if (socket_address->sa_family == AF_INET) {
        *address = address_of_ipv4(&((const struct sockaddr_in *)socket_address)->sin_addr);
        return true;
    }
    if (socket_address->sa_family == AF_INET6) {
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket_address)->sin6_addr,
               sizeof address->bytes);
        return true;
    }
    return false;
}

struct host host_of_address(const struct host_address *address)
{
    struct host host = {.is_address = true, .address = *address};
    if (is_ipv4(address)) {
        inet_ntop(AF_INET, address->bytes + sizeof MAPPED_PREFIX, host.name, sizeof host.name);
    } else {
        inet_ntop(AF_INET6, address->bytes, host.name, sizeof host.name);
    }
    return host;
}

static bool has_sound_labels(struct slice name)
{
    struct slice label;
    bool has_more = true;
    while (has_more) {
        has_more = slice_cut(&name, '.', &label);
        if (!text_is_name(label, LONGEST_LABEL, "-_")) {
            return false;
        }
    }
    return true;
}

/* Some resolver or other would read such a name as an address. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *label = dot == NULL ? name : dot + 1;
    if (strncmp(label, "0x", 2) == 0) {
        return label[2 + strspn(label + 2, "0123456789abcdef")] == '\0';
    }
    return label[strspn(label, "0123456789")] == '\0';
}

static bool read_host(struct slice text, struct host *host)
{
    bool is_bracketed = slice_starts_with(text, "[") && slice_ends_with(text, "]");
    bool is_ipv6 = is_bracketed || memchr(text.data, ':', text.length) != NULL;
    if (is_bracketed) {
        text = slice_make(text.data + 1, text.length - 2);
    } else if (!is_ipv6 && slice_ends_with(text, ".")) {
        text.length--;
    }
    *host = (struct host){0};
    if (!text_is_name(text, HOST_LONGEST_NAME, "-_.:")) {
        return false;
    }
    for (size_t at = 0; at < text.length; at++) {
        host->name[at] = (char)tolower((unsigned char)text.data[at]);
    }
    struct host_address address;
    struct in_addr ipv4;
    if (is_ipv6) {
        if (inet_pton(AF_INET6, host->name, address.bytes) != 1) {
            return false;
        }
    } else if (!has_sound_labels(text)) {
        return false;
    } else if (!ends_in_number(host->name)) {
        return true;
    } else {
        if (inet_aton(host->name, &ipv4) == 0) {
            return false;
        }
        address = address_of_ipv4(&ipv4);
    }
    *host = host_of_address(&address);
    return true;
}

enum status host_parse(struct slice text, struct host *host, struct error *error)
{
    if (text.length > 0 && read_host(text, host)) {
        return STATUS_OK;
    }
    bool is_ascii = true;
    for (size_t at = 0; at < text.length; at++) {
        is_ascii = is_ascii && (unsigned char)text.data[at] < 0x80;
    }
    return fail(error, STATUS_INVALID, "\"%.*s\" is no host name or address%s",
                SLICE_PRINT(text_prefix(text, 300)),
                is_ascii ? "" : "; write an international name in its xn-- form");
}

enum status host_parse_with_port(struct slice text, struct host *host, uint16_t *port,
                                 struct error *error)
{
    *port = 0;
    const char *colon = text.length == 0 ? NULL : memrchr(text.data, ':', text.length);
    struct slice name = colon == NULL ? text : slice_upto(text, (size_t)(colon - text.data));
    if (colon == NULL ||
        (memchr(name.data, ':', name.length) != NULL && !slice_ends_with(name, "]"))) {
        return host_parse(text, host, error);
    }
    uint64_t number = 0;
    if (!slice_to_unsigned(slice_from(text, name.length + 1), UINT16_MAX, &number) || number == 0) {
        return fail(error, STATUS_INVALID, "the port in \"%.*s\" must be a number from 1 to 65535",
                    SLICE_PRINT(text_prefix(text, 300)));
    }
    *port = (uint16_t)number;
    return host_parse(name, host, error);
}

struct address_range {
    unsigned char first[16];
    unsigned bits;
    enum host_class class;
};

/* After IANA's registries of special-purpose addresses. The first range that fits decides. */
static const struct address_range IPV4_RANGES[] = {
    {{100, 100, 100, 200}, 32, HOST_LINK_LOCAL}, /* Alibaba Cloud's metadata */
    {{168, 63, 129, 16}, 32, HOST_LINK_LOCAL},   /* Azure's host services */
    {{192, 0, 0, 192}, 32, HOST_LINK_LOCAL},     /* Oracle Cloud's metadata */
    {{0}, 8, HOST_UNUSABLE},                     /* Linux takes 0.0.0.0 for loopback */
    {{10}, 8, HOST_PRIVATE},
    {{100, 64}, 10, HOST_PRIVATE},
    {{127}, 8, HOST_LOOPBACK},
    {{169, 254}, 16, HOST_LINK_LOCAL},
    {{172, 16}, 12, HOST_PRIVATE},
    {{192, 0, 0}, 24, HOST_PRIVATE},
    {{192, 0, 2}, 24, HOST_PRIVATE},
    {{192, 88, 99}, 24, HOST_PRIVATE},
    {{192, 168}, 16, HOST_PRIVATE},
    {{198, 18}, 15, HOST_PRIVATE},
    {{198, 51, 100}, 24, HOST_PRIVATE},
    {{203, 0, 113}, 24, HOST_PRIVATE},
    {{224}, 3, HOST_UNUSABLE},
    {{0}, 0, HOST_PUBLIC},
};

static const struct address_range IPV6_RANGES[] = {
    {{[15] = 1}, 128, HOST_LOOPBACK},
    {{0xFD, 0x00, 0x0E, 0xC2}, 32, HOST_LINK_LOCAL},                     /* AWS's metadata */
    {{0xFD, 0x20, 0x00, 0xCE, [14] = 0x02, 0x54}, 128, HOST_LINK_LOCAL}, /* Google Cloud's */
    {{0xFE, 0x80}, 10, HOST_LINK_LOCAL},
    {{0xFE, 0xC0}, 10, HOST_PRIVATE},
    {{0xFC}, 7, HOST_PRIVATE},
    {{0x20, 0x01, 0x00, 0x00}, 32, HOST_UNUSABLE}, /* Teredo, which hides an IPv4 address */
    {{0x20, 0x01, 0x00}, 23, HOST_PRIVATE},
    {{0x20, 0x01, 0x0D, 0xB8}, 32, HOST_PRIVATE},
    {{0x3F, 0xFF, 0x00}, 20, HOST_PRIVATE},
    {{0x20}, 3, HOST_PUBLIC},
    {{0}, 0, HOST_UNUSABLE},
};

static bool has_prefix(const unsigned char *bytes, const unsigned char *prefix, unsigned bits)
{
    unsigned whole = bits / 8;
    return memcmp(bytes, prefix, whole) == 0 &&
           (bits % 8 == 0 || (bytes[whole] ^ prefix[whole]) >> (8 - bits % 8) == 0);
}

/* The IPv4 address that packets for this one end up at, or NULL. */
static const unsigned char *carried_ipv4(const struct host_address *address)
{
    static const unsigned char nat64[12] = {0x00, 0x64, 0xFF, 0x9B};
    static const unsigned char six_to_four[2] = {0x20, 0x02};
    if (is_ipv4(address) || has_prefix(address->bytes, nat64, 96)) {
        return address->bytes + 12;
    }
    return has_prefix(address->bytes, six_to_four, 16) ? address->bytes + 2 : NULL;
}

enum host_class host_classify(const struct host_address *address)
{
    const unsigned char *ipv4 = carried_ipv4(address);
    const struct address_range *range = ipv4 != NULL ? IPV4_RANGES : IPV6_RANGES;
    while (!has_prefix(ipv4 != NULL ? ipv4 : address->bytes, range->first, range->bits)) {
        range++;
    }
    return range->class;
}

bool host_is_localhost(const struct host *host)
{
    struct slice name = slice_of(host->name);
    return slice_is(name, "localhost") || slice_ends_with(name, ".localhost");
}

bool host_goes_by(const struct host *host, const struct host *name)
{
    return strcmp(host->name, name->name) == 0 ||
           (strcmp(name->name, "localhost") == 0 &&
            (strcmp(host->name, "127.0.0.1") == 0 || strcmp(host->name, "::1") == 0));
}

enum status host_pattern_parse(struct slice text, struct host_pattern *pattern, struct error *error)
{
    *pattern = (struct host_pattern){.is_wildcard = slice_starts_with(text, "*.")};
    struct slice rest = slice_from(text, pattern->is_wildcard ? 2 : 0);
    if (rest.length > 0 && memchr(rest.data, '/', rest.length) != NULL) {
        return fail(error, STATUS_INVALID,
                    "\"%.*s\" is no host: write it without a scheme, a path or a mask",
                    SLICE_PRINT(text_prefix(text, 300)));
    }
    if (rest.length > 0 && memchr(rest.data, '*', rest.length) != NULL) {
        return fail(error, STATUS_INVALID,
                    "\"%.*s\": a host's * stands only at the front, as in \"*.example.org\"",
                    SLICE_PRINT(text_prefix(text, 300)));
    }
    TRY(host_parse_with_port(rest, &pattern->host, &pattern->port, error));
    if (pattern->is_wildcard && pattern->host.is_address) {
        return fail(error, STATUS_INVALID, "an address has no subdomains for * to cover");
    }
    return STATUS_OK;
}

bool host_pattern_matches(const struct host_pattern *pattern, const struct host *host,
                          uint16_t port, enum host_ports ports)
{
    bool covers_port = pattern->port != 0 ? pattern->port == port
                                          : ports == HOST_EVERY_PORT || port == 80 || port == 443;
    if (!covers_port) {
        return false;
    }
    if (!pattern->is_wildcard) {
        return strcmp(pattern->host.name, host->name) == 0;
    }
    struct slice name = slice_of(host->name);
    size_t length = strlen(pattern->host.name);
    return !host->is_address && name.length > length &&
           name.data[name.length - length - 1] == '.' && slice_ends_with(name, pattern->host.name);
}

enum status host_pattern_add_with_ports(const char *text, struct string_list *patterns,
                                        struct error *error)
{
    static const uint16_t web_ports[] = {80, 443};
    struct host_pattern pattern;
    TRY(host_pattern_parse(slice_of(text), &pattern, error));
    if (pattern.port != 0) {
        return string_list_add(patterns, slice_of(text), error);
    }
    for (size_t at = 0; at < COUNT_OF(web_ports); at++) {
        char spelled[sizeof "*." + sizeof(struct host_label)];
        snprintf(spelled, sizeof spelled, "%s%s", pattern.is_wildcard ? "*." : "",
                 host_label_of(&pattern.host, web_ports[at]).text);
        TRY(string_list_add(patterns, slice_of(spelled), error));
    }
    return STATUS_OK;
}

static enum host_reach reach_of_pattern(const struct host_pattern *pattern)
{
    if (pattern->is_wildcard) {
        return HOST_REACH_PUBLIC;
    }
    return pattern->host.is_address && pattern->port != 0 ? HOST_REACH_LOCAL : HOST_REACH_PRIVATE;
}

enum host_reach host_reach_of(bool any, const struct string_list *patterns, const struct host *host,
                              uint16_t port)
{
    enum host_reach widest = any ? HOST_REACH_PUBLIC : HOST_REACH_NONE;
    for (size_t at = 0; at < patterns->count; at++) {
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(patterns->items[at]), &pattern, &ignored) == STATUS_OK &&
            host_pattern_matches(&pattern, host, port, HOST_WEB_PORTS) &&
            reach_of_pattern(&pattern) > widest) {
            widest = reach_of_pattern(&pattern);
        }
    }
    return widest;
}

bool host_may_use(enum host_reach reach, const struct host_address *address)
{
    switch (host_classify(address)) {
    case HOST_PUBLIC:
        return reach >= HOST_REACH_PUBLIC;
    case HOST_PRIVATE:
        return reach >= HOST_REACH_PRIVATE;
    case HOST_LOOPBACK:
    case HOST_LINK_LOCAL:
        return reach >= HOST_REACH_LOCAL;
    case HOST_UNUSABLE:
        break;
    }
    return false;
}

bool host_is_among(const struct string_list *patterns, const struct host *host, uint16_t port)
{
    for (size_t at = 0; at < patterns->count; at++) {
        struct host_pattern pattern;
        struct error ignored;
        if (host_pattern_parse(slice_of(patterns->items[at]), &pattern, &ignored) != STATUS_OK ||
            host_pattern_matches(&pattern, host, port, HOST_EVERY_PORT)) {
            return true;
        }
    }
    return false;
}
