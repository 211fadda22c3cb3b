use crate::settings::definition::settings;
use std::net::IpAddr;

settings! {
    COLLAB_BIND: IpAddr = "collab.bind", Text, r#""127.0.0.1""#, Trusted,
        "The IP address on which /collab listens";
    COLLAB_PORT: u16 = "collab.port", Number, "0", Trusted,
        "The port on which /collab listens; 0 picks a free one";
    COLLAB_PUBLIC_URL: Option<String> = "collab.publicUrl", Text, "null", Trusted,
        "The URL at which guests reach /collab, if that is a name, a tunnel or a proxy";
}
