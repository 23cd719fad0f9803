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
