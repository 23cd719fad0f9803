//! Addresses that Hookline never calls. Private ranges are allowed: that is where targets live.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Cloud metadata and host agents outside the link-local ranges: Alibaba, Azure, Oracle, AWS (two) and Google.
const METADATA: [IpAddr; 6] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} addresses are refused")]
pub struct RefusedAddress(pub &'static str);

/// Judges an address that a name resolved to, or that a URL holds.
pub fn check_address(address: IpAddr, allow_loopback: bool) -> Result<(), RefusedAddress> {
    let address = match address {
        IpAddr::V6(v6) => embedded(v6).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    };
    Err(RefusedAddress(match address {
        _ if address.is_loopback() && !allow_loopback => "loopback",
        _ if address.is_multicast() => "multicast",
        _ if METADATA.contains(&address) => "cloud metadata",
        IpAddr::V4(v4) if v4.octets()[0] == 0 => "unspecified",
        IpAddr::V4(v4) if v4.is_broadcast() => "broadcast",
        IpAddr::V4(v4) if v4.is_link_local() => "link-local",
        IpAddr::V6(v6) if v6.is_unicast_link_local() => "link-local",
        _ => return Ok(()),
    }))
}

/// The IPv4 address that this one stands for: mapped, compatible, translated, NAT64 or 6to4.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let (high, low) = match address.segments() {
        _ if address.is_loopback() => return None,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0 | 1, _, _, _, high, low]
        | [0x2002, high, low, ..] => (high, low),
        _ => return None,
    };
    Some((u32::from(high) << 16 | u32::from(low)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(address: &str, allow_loopback: bool) -> &'static str {
        check_address(address.parse().unwrap(), allow_loopback)
            .map_or_else(|refused| refused.0, |()| "allowed")
    }

    #[test]
    fn every_spelling_of_an_address_gets_its_verdict() {
        let cases = [
            (
                "link-local",
                "169.254.0.1 169.254.169.254 fe80::1 ::ffff:169.254.0.1 ::169.254.0.1 64:ff9b::a9fe:1 64:ff9b:1::a9fe:1 2002:a9fe:1::",
            ),
            (
                "cloud metadata",
                "100.100.100.200 168.63.129.16 fd00:ec2::254 ::ffff:100.100.100.200",
            ),
            ("unspecified", "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0"),
            ("multicast", "224.0.0.1 ff02::1"),
            ("broadcast", "255.255.255.255"),
            (
                "allowed",
                "10.0.0.1 192.168.1.1 100.64.0.1 203.0.113.7 fd00::1 2001:db8::1 64:ff9b::cb00:7107",
            ),
        ];
        for (expected, addresses) in cases {
            for address in addresses.split(' ') {
                assert_eq!(
                    [verdict(address, false), verdict(address, true)],
                    [expected; 2],
                    "{address}"
                );
            }
        }
    }

    #[test]
    fn loopback_needs_permission() {
        for address in ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(
                [verdict(address, false), verdict(address, true)],
                ["loopback", "allowed"],
                "{address}"
            );
        }
    }
}
