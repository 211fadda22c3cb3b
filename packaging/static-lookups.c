// Linked into static Linux builds. Their glibc would load the modules that /etc/nsswitch.conf names, such as
// systemd's, and crash in them. These two sources are built in.
#include <nss.h>

__attribute__((constructor)) static void use_built_in_lookups(void) {
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("group", "files");
  __nss_configure_lookup("services", "files");
}
