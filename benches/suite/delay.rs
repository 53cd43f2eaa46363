//! A loopback TCP relay that adds round-trip time without limiting bandwidth.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// Relays to `port` until the process ends, and returns the port that it listens on.
pub fn start(port: u16, round_trip: Duration) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    spawn(move || {
        for client in listener.incoming().flatten() {
            spawn(move || relay(client, port, round_trip));
        }
    });
    Ok(address.port())
}

fn relay(client: TcpStream, port: u16, round_trip: Duration) -> io::Result<()> {
    // TCP's own handshake costs one round trip.
    sleep(round_trip);
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let (from, to) = (client.try_clone()?, server.try_clone()?);
    spawn(move || copy_late(from, to, round_trip / 2));
    copy_late(server, client, round_trip / 2)
}

fn copy_late(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, in_flight) = mpsc::channel();
    spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let chunk = (Instant::now() + delay, buffer[..length].to_vec());
            if sender.send(chunk).is_err() {
                break;
            }
        }
    });
    for (due, bytes) in in_flight {
        sleep(due.saturating_duration_since(Instant::now()));
        to.write_all(&bytes)?;
    }
    to.shutdown(Shutdown::Write)
}
