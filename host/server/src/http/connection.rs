//! One client's socket. It gives up on a client that does not read its answer, and tells a call
//! whether its caller is still there.

use crate::store::lock;
use socket2::SockRef;
use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Sleep;

/// Every response begins with this byte, whatever its version and status.
const FIRST_BYTE: &[u8] = b"H";

pub trait Stream: AsyncRead + AsyncWrite + AsFd + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + AsFd + Send + Unpin> Stream for T {}

/// A socket that has just been accepted.
pub struct Accepted {
    pub stream: Box<dyn Stream>,
    /// How long the other side may take to reject data that nobody is left to read.
    pub round_trip: Duration,
}

/// What the network thread shares with the thread that runs the call.
struct Socket {
    stream: Box<dyn Stream>,
    sending: Sending,
}

#[derive(Clone, Copy, PartialEq)]
enum Sending {
    Nothing,
    /// [`FIRST_BYTE`] has gone ahead of the next response, and must not be sent again.
    FirstByte,
    Response,
}

pub struct Connection {
    socket: Arc<Mutex<Socket>>,
    round_trip: Duration,
    write_timeout: Duration,
    /// Runs from the first time that a response has to wait for the client, until all of it is sent.
    write_deadline: Option<Pin<Box<Sleep>>>,
}

impl Connection {
    pub fn new(accepted: Accepted, write_timeout: Duration) -> Self {
        let socket = Arc::new(Mutex::new(Socket { stream: accepted.stream, sending: Sending::Nothing }));
        Self { socket, round_trip: accepted.round_trip, write_timeout, write_deadline: None }
    }

    pub fn caller(&self) -> Caller {
        Caller { socket: Arc::downgrade(&self.socket), round_trip: self.round_trip }
    }

    fn poll_write_deadline(&mut self, context: &mut Context) -> Poll<io::Result<usize>> {
        let deadline = self.write_deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(self.write_timeout)));
        ready!(deadline.as_mut().poll(context));
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Connection {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut lock(&self.socket).stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let mut socket = lock(&self.socket);
        if std::mem::replace(&mut socket.sending, Sending::Response) == Sending::FirstByte {
            return Poll::Ready(Ok(FIRST_BYTE.len()));
        }
        let written = Pin::new(&mut socket.stream).poll_write_vectored(context, slices);
        drop(socket);
        if written.is_pending() { self.poll_write_deadline(context) } else { written }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes once it has written all that it has, and a socket buffers nothing of its own.
    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        self.write_deadline = None;
        let mut socket = lock(&self.socket);
        if socket.sending == Sending::Response {
            socket.sending = Sending::Nothing;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut lock(&self.socket).stream).poll_shutdown(context)
    }
}

/// The client at the other end of a request.
#[derive(Clone)]
pub struct Caller {
    socket: Weak<Mutex<Socket>>,
    round_trip: Duration,
}

impl Caller {
    /// Whether an answer would still be read. This asks the kernel, because a process that was stalled can find a
    /// request and its hang-up waiting together, and start the call before the runtime has seen the second.
    ///
    /// A client that has closed its socket looks like one that has only finished sending. They differ in what they
    /// do with data, so such a client gets the first byte of its answer early, and this blocks for one round trip.
    pub fn is_waiting(&self) -> bool {
        match self.with_socket(Socket::peek) {
            Err(error) => error.kind() == ErrorKind::WouldBlock,
            // The end of the stream, or more data, behind which the end may lie.
            Ok(()) => self.probe().is_ok(),
        }
    }

    fn probe(&self) -> io::Result<()> {
        self.with_socket(Socket::send_first_byte)?;
        std::thread::sleep(self.round_trip);
        // Sending nothing fails once the other side has rejected the byte.
        self.with_socket(|socket| socket.send(&[]).map(drop))
    }

    fn with_socket(&self, action: impl FnOnce(&mut Socket) -> io::Result<()>) -> io::Result<()> {
        let socket = self.socket.upgrade().ok_or(ErrorKind::NotConnected)?;
        action(&mut lock(&socket))
    }
}

impl Socket {
    fn peek(&mut self) -> io::Result<()> {
        SockRef::from(&self.stream).peek(&mut [MaybeUninit::uninit()]).map(drop)
    }

    fn send_first_byte(&mut self) -> io::Result<()> {
        // Otherwise data is on its way already, and serves as well.
        if self.sending == Sending::Nothing && self.send(FIRST_BYTE)? == FIRST_BYTE.len() {
            self.sending = Sending::FirstByte;
        }
        Ok(())
    }

    /// Returns how many bytes there was room for.
    fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        match SockRef::from(&self.stream).send(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            sent => sent,
        }
    }
}
