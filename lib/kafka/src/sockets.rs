//! Puts the address check before each of librdkafka's connections.
//!
//! librdkafka resolves names itself, and follows the brokers that a cluster advertises. Only its
//! connect callback sees every address, and rdkafka has no safe way to set one.

use crate::{Client, Settings, observer::Observer};
use libc::{EACCES, EINPROGRESS, EINVAL, c_char, c_int, c_void, sockaddr};
use rdkafka::bindings::{rd_kafka_brokers_add, rd_kafka_conf, rd_kafka_conf_set_connect_cb};
use rdkafka::error::KafkaError;
use rdkafka::producer::Producer;
use socket2::{SockAddr, SockRef};
use std::{ffi::CString, io, os::fd::BorrowedFd, ptr, time::Duration};

pub fn start(settings: &Settings, observer: Observer) -> Result<Client, String> {
    let brokers = CString::new(settings.cluster.brokers.join(","));
    let brokers = brokers.expect("the brokers were checked with the spec");
    let client = settings.config().create_with_context(observer);
    let client: Client = client.map_err(|error| match error {
        KafkaError::ClientCreation(why) => why,
        // The others quote the value, which may be secret.
        _ => "the Kafka client refuses its settings".into(),
    })?;

    let native = client.client().native_ptr();
    // SAFETY: `native` lives as long as `client`, and its configuration is a part of it. Only a
    // broker's thread reads the callback, and no such thread connects before brokers are added.
    unsafe {
        rd_kafka_conf_set_connect_cb(rd_kafka_conf(native).cast_mut(), Some(on_connect));
        rd_kafka_brokers_add(native, brokers.as_ptr());
    }
    Ok(client)
}

/// Returns 0, or the number of an error.
unsafe extern "C" fn on_connect(
    socket: c_int,
    address: *const sockaddr,
    length: c_int,
    _broker: *const c_char,
    context: *mut c_void,
) -> c_int {
    // SAFETY: rdkafka passes the client's context here, and keeps it until the client's threads end.
    let observer = unsafe { &*context.cast::<Observer>() };
    // SAFETY: librdkafka has opened the socket, and does not touch it before this returns.
    let socket = unsafe { BorrowedFd::borrow_raw(socket) };
    // SAFETY: `address` has `length` bytes, and the storage has room for any kind of address.
    let address = unsafe {
        SockAddr::try_init(|storage, stored_length| {
            ptr::copy_nonoverlapping(address.cast::<u8>(), storage.cast(), length as usize);
            *stored_length = length as _;
            Ok(())
        })
    };
    let connected = address.and_then(|((), address)| connect(observer, (&socket).into(), &address));
    match connected.map_err(|error| error.raw_os_error()) {
        Ok(()) | Err(Some(EINPROGRESS)) => 0,
        Err(number) => number.unwrap_or(EINVAL),
    }
}

fn connect(observer: &Observer, socket: SockRef, address: &SockAddr) -> io::Result<()> {
    if !address.as_socket().is_some_and(|it| observer.permits(it)) {
        return Err(io::Error::from_raw_os_error(EACCES));
    }
    // Closing then discards what is unsent. The kernel would go on sending records that were given up.
    socket.set_linger(Some(Duration::ZERO))?;
    socket.connect(address)
}
