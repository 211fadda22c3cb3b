//! Which addresses a redirect may lead to.

use anyhow::{Result, ensure};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

/// How far inside the user's network an address lies. A redirect never leads further in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    Public,
    /// This machine and its private networks.
    Private,
    /// Link-local, and the other places where clouds hand out credentials.
    LinkLocal,
}

impl Zone {
    fn of(address: IpAddr) -> Self {
        let embedded = |high: u16, low: u16| Self::of(Ipv4Addr::from((u32::from(high) << 16) | u32::from(low)).into());
        match address {
            IpAddr::V4(address) => match address.octets() {
                [169, 254, ..] | [100, 100, 100, 200] => Self::LinkLocal,
                [0 | 10 | 127 | 224..=255, ..] | [100, 64..=127, ..] | [172, 16..=31, ..] => Self::Private,
                [192, 168, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] => Self::Private,
                _ => Self::Public,
            },
            IpAddr::V6(address) => match address.segments() {
                // Mapped, NAT64 and 6to4 addresses each stand for an IPv4 address.
                [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] => embedded(high, low),
                [0x2002, high, low, ..] => embedded(high, low),
                [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] => Self::LinkLocal,
                [0x2000..=0x3fff, ..] => Self::Public,
                _ => Self::Private,
            },
        }
    }
}

/// Checks the addresses of a host that a page in the zone `from` redirects to; `None` is the address that was asked for.
/// Returns the zone of the new page, which is its outermost, since any of its addresses may be the one that answers.
pub fn admit(from: Option<Zone>, addresses: &[SocketAddr]) -> Result<Zone> {
    let zones = || addresses.iter().map(|address| Zone::of(address.ip()));
    ensure!(
        from.is_none_or(|from| zones().all(|zone| zone <= from)),
        "it is a private or link-local address, and a page from further outside may not lead there"
    );
    Ok(zones().min().unwrap_or(Zone::Public))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(addresses: &str) -> Vec<SocketAddr> {
        addresses.split_whitespace().map(|address| SocketAddr::new(address.parse().unwrap(), 80)).collect()
    }

    #[test]
    fn a_public_page_leads_only_to_public_addresses() {
        let inside = "127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 169.254.1.1 :: ::1 fe80::1 fc00::1 \
                      ::ffff:127.0.0.1 64:ff9b::a00:1 2002:c0a8:1::";
        for address in at(inside) {
            assert!(admit(Some(Zone::Public), &[address]).is_err(), "{address}");
            assert!(admit(None, &[address]).is_ok(), "{address}");
        }
        let outside = at("203.0.113.7 172.32.0.1 2001:db8::1 ::ffff:203.0.113.7");
        assert_eq!(admit(Some(Zone::Public), &outside).unwrap(), Zone::Public);
    }

    #[test]
    fn a_private_page_leads_anywhere_but_to_link_local_addresses() {
        assert!(admit(Some(Zone::Private), &at("127.0.0.1 10.0.0.1 203.0.113.7")).is_ok());
        assert!(admit(Some(Zone::Private), &at("169.254.1.1")).is_err());
    }

    #[test]
    fn a_name_with_both_kinds_of_address_gets_the_rights_of_neither() {
        let mixed = at("203.0.113.7 127.0.0.1");
        assert!(admit(Some(Zone::Public), &mixed).is_err());
        assert_eq!(admit(None, &mixed).unwrap(), Zone::Public);
    }
}
