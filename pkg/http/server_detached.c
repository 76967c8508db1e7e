/* Replies on sockets that were taken from MHD while their requests were parked. */
#include <sys/socket.h>
#include <unistd.h>

#include "pkg/base/alloc.h"
#include "pkg/http/server_internal.h"

/* Nothing else is on its way out, so a reply of the size that server.h allows leaves at once. */
static bool send_reply(int fd, const struct http_answer *answer, bool keep_alive)
{
    struct buf text = {0};

    buf_printf(&text, "HTTP/1.1 %u %s\r\nContent-Length: %zu\r\n", answer->status,
               MHD_get_reason_phrase_for(answer->status), answer->body.len);
    if (answer->content_type)
        buf_printf(&text, "Content-Type: %s\r\n", answer->content_type);
    buf_puts(&text, keep_alive ? "\r\n" : "Connection: close\r\n\r\n");
    buf_append(&text, answer->body.data, answer->body.len);
    bool is_sent = send(fd, text.data, text.len, MSG_DONTWAIT) == (ssize_t)text.len;

    buf_release(&text);
    return is_sent;
}

void http_detached_reply(struct http_server *server, int fd, const struct http_answer *answer,
                         bool keep_alive)
{
    struct sockaddr_storage address;
    socklen_t len = sizeof address;

    if (send_reply(fd, answer, keep_alive) && keep_alive &&
        getpeername(fd, (struct sockaddr *)&address, &len) == 0)
        MHD_add_connection(server->daemon, fd, (struct sockaddr *)&address, len); /* or closes it */
    else
        close(fd);
}
