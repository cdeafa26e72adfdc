//! HTTP/1.1 by hand, so that a test can also send what no library would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;

pub trait Socket: Read + Write + Send {}
impl<T: Read + Write + Send> Socket for T {}

pub struct Client(BufReader<Box<dyn Socket>>);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Client {
    pub fn connect(address: &str) -> io::Result<Self> {
        Ok(Self(BufReader::new(match address.strip_prefix("unix:") {
            Some(path) => Box::new(UnixStream::connect(path)?),
            None => {
                let stream = TcpStream::connect(address)?;
                stream.set_nodelay(true)?;
                Box::new(stream)
            }
        })))
    }

    /// `request` is a method and a path, then any header lines.
    pub fn call(&mut self, request: &str, body: &str) -> io::Result<Reply> {
        self.send(&(head(request, body.len()) + body))?;
        self.receive()
    }

    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.0.get_mut().write_all(text.as_bytes())
    }

    pub fn receive(&mut self) -> io::Result<Reply> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        head.make_ascii_lowercase();
        let status = head[9..12].parse().unwrap();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; if status == 100 { 0 } else { length.expect("the reply has a length") }];
        self.0.read_exact(&mut body)?;
        Ok(Reply { status, head, body: String::from_utf8(body).unwrap() })
    }
}

pub fn head(request: &str, length: usize) -> String {
    let mut lines = request.lines();
    let first = lines.next().unwrap();
    let headers: String = lines.flat_map(|line| [line, "\r\n"]).collect();
    format!("{first} HTTP/1.1\r\nHost: localhost\r\n{headers}Content-Length: {length}\r\n\r\n")
}

impl Reply {
    #[track_caller]
    pub fn json(&self, status: u16) -> serde_json::Value {
        assert_eq!(self.status, status, "{:.2000}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}
