//! A feed's zip, in memory or in a file. A country's is too large to hold for as long as it is in force.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

trait Content: Read + Seek + Send {}
impl<T: Read + Seek + Send> Content for T {}

/// Clones share the bytes, and each reads from a place of its own.
#[derive(Clone)]
pub struct Archive {
    content: Arc<Mutex<dyn Content>>,
    size: u64,
    place: u64,
}

impl Archive {
    pub fn in_file(file: File) -> io::Result<Self> {
        Ok(Self { size: file.metadata()?.len(), content: Arc::new(Mutex::new(file)), place: 0 })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// All of it in order, without holding more than a piece.
    pub fn pieces(&self, piece_bytes: usize) -> impl Iterator<Item = io::Result<Vec<u8>>> + use<> {
        let (mut reader, size) = (Self { place: 0, ..self.clone() }, self.size);
        (0..size).step_by(piece_bytes).map(move |from| {
            let mut piece = vec![0; piece_bytes.min((size - from) as usize)];
            reader.read_exact(&mut piece).map(|()| piece)
        })
    }

    pub fn to_bytes(&self) -> io::Result<Bytes> {
        self.pieces(usize::MAX).next().unwrap_or(Ok(Vec::new())).map(Bytes::from)
    }
}

impl From<Bytes> for Archive {
    fn from(bytes: Bytes) -> Self {
        Self {
            size: bytes.len() as u64,
            content: Arc::new(Mutex::new(Cursor::new(bytes))),
            place: 0,
        }
    }
}

impl Read for Archive {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut content = self.content.lock().unwrap_or_else(PoisonError::into_inner);
        content.seek(SeekFrom::Start(self.place))?;
        let count = content.read(buffer)?;
        self.place += count as u64;
        Ok(count)
    }
}

impl Seek for Archive {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let place = match to {
            SeekFrom::Start(place) => Some(place),
            SeekFrom::End(by) => self.size.checked_add_signed(by),
            SeekFrom::Current(by) => self.place.checked_add_signed(by),
        };
        self.place = place.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.place)
    }
}
