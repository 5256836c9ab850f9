//! Files, standard output and writers.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use super::{
    PermissionLimit, StateLock,
    atomic_file::{AtomicFile, commit_files},
    compress::Compressor,
    terminal::Terminal,
};
use crate::{
    encode::OutputFormat,
    error::Error,
    rollup::{OutputPosition, OutputSchema},
    runtime::LazyThreadPool,
    source::Compression,
};

/// Extensions of formats, archives and compressions that sitefold does not write.
const UNSUPPORTED_EXTENSIONS: &str = "xlsx xlsm xlsb xls ods numbers doc docx odt pdf xml yaml yml toml png jpg svg \
    avro orc arrow feather ipc msgpack pickle pkl h5 hdf5 db sqlite sqlite3 duckdb zip tar tgz 7z rar lz4 lzma br snappy";

/// Somewhere to write.
#[non_exhaustive]
pub enum Output<'a> {
    /// A file, replaced only when the result is complete. Its extension implies the format and the compression.
    Path(PathBuf),
    /// Standard output.
    Stdout,
    /// Any writer. It is flushed after each block.
    Writer(&'a mut (dyn Write + Send)),
}

impl Output<'_> {
    /// Writes to a file.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self::Path(path.into())
    }

    /// A writer's type makes the lifetime invariant, so shortening it takes a conversion.
    pub(super) fn shorten_lifetime<'short>(self) -> Output<'short>
    where
        Self: 'short,
    {
        match self {
            Self::Path(path) => Output::Path(path),
            Self::Stdout => Output::Stdout,
            Self::Writer(writer) => Output::Writer(writer),
        }
    }

    pub(crate) fn as_path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// The path, unless it is a device, a pipe or an open descriptor, none of which can be replaced.
    pub(crate) fn as_replaceable_path(&self) -> Option<&Path> {
        let is_descriptor = |path: &Path| path.starts_with("/dev/fd") || path == Path::new("/dev/stdout");
        self.as_path().filter(|path| !fs::metadata(path).is_ok_and(|file| !file.is_file() || is_descriptor(path)))
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdout => "standard output".to_owned(),
            Self::Writer(_) => "output".to_owned(),
        }
    }

    /// `requested`, or else the format that the extension implies. Fails if this output cannot hold the result.
    pub(crate) fn resolve_format(&self, requested: Option<OutputFormat>) -> Result<Option<OutputFormat>, Error> {
        let path = self.as_path().unwrap_or(Path::new(""));
        let uncompressed =
            if Compression::from_extension(path).is_some() { path.with_extension("") } else { path.into() };
        let extension = uncompressed.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        if UNSUPPORTED_EXTENSIONS.split(' ').any(|unsupported| unsupported == extension) {
            return Err(Error::Usage(format!(
                "cannot write {} as .{extension}; use .csv, .tsv, .json, .jsonl, .parquet, .html or .prom, and .gz, .zst, \
                 .bz2 or .xz to compress",
                path.display()
            )));
        }
        let format = requested.or(extension.parse().ok());
        if format == Some(OutputFormat::Parquet) && matches!(self, Self::Stdout) && io::stdout().is_terminal() {
            return Err(Error::usage("--to parquet cannot be written to a terminal; name a file with -o"));
        }
        Ok(format)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteMode {
    /// The old file stays until the commit.
    Replace,
    /// The same, and the new file is flushed to the disk first.
    ReplaceDurably,
    /// The file keeps its content, and gets each block at once.
    Append,
}

enum Destination<'a> {
    Atomic(AtomicFile),
    Appended(AppendedFile<'a>),
    Direct(Box<dyn Write + Send + 'a>),
}

struct AppendedFile<'a> {
    file: File,
    path: PathBuf,
    had_content: bool,
    /// Of the state that holds the file's committed length.
    lock: Option<&'a StateLock>,
}

impl Write for AppendedFile<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if let Some(lock) = self.lock {
            lock.record_intended_len(self.file.metadata()?.len() + data.len() as u64)?;
        }
        self.file.write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Destination<'a> {
    fn open(output: Output<'a>, limit: PermissionLimit<'_>, mode: WriteMode) -> io::Result<Self> {
        let is_replaceable = output.as_replaceable_path().is_some();
        let file = match output {
            Output::Writer(writer) => return Ok(Self::Direct(Box::new(writer))),
            // `io::stdout` would search every block for line ends.
            Output::Stdout => same_file::Handle::stdout()?.as_file().try_clone()?,
            Output::Path(path) if !is_replaceable => File::options().append(true).open(path)?,
            Output::Path(path) if mode == WriteMode::Append => {
                let file = open_for_append(&path, limit)?;
                return Ok(Self::Appended(AppendedFile {
                    had_content: file.metadata()?.len() > 0,
                    file,
                    path,
                    lock: None,
                }));
            }
            Output::Path(path) => return Ok(Self::Atomic(AtomicFile::create(&path, limit)?)),
        };
        Ok(Self::Direct(if file.is_terminal() { Box::new(Terminal(file)) } else { Box::new(file) }))
    }

    fn as_writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Atomic(atomic) => &mut atomic.file,
            Self::Appended(file) => file,
            Self::Direct(writer) => writer,
        }
    }
}

/// Ends any partial last line of a text file.
fn open_for_append(path: &Path, limit: PermissionLimit<'_>) -> io::Result<File> {
    if !path.exists() {
        commit_files(vec![AtomicFile::create(path, limit)?]).map_err(|error| error.source)?;
    }
    let mut file = File::options().read(true).append(true).open(path)?;
    limit.apply_to_existing(&file)?;
    let mut last_byte = *b"\n";
    if Compression::from_extension(path).is_none() && file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last_byte)?;
    }
    file.write_all(if last_byte == *b"\n" { b"" } else { b"\n" })?;
    Ok(file)
}

/// An open output. Dropping it leaves no new file behind, unless it appends.
pub(crate) struct OutputWriter<'a> {
    pub(super) name: String,
    destination: Destination<'a>,
    compressor: Option<Compressor<'a>>,
    mode: WriteMode,
}

impl<'a> OutputWriter<'a> {
    /// `pool` compresses, if the extension asks for that.
    pub(crate) fn open<'output: 'a>(
        output: Output<'output>,
        limit: PermissionLimit<'_>,
        mode: WriteMode,
        pool: &'a LazyThreadPool,
    ) -> Result<Self, Error> {
        let name = output.name();
        let compression = output.as_path().and_then(Compression::from_extension);
        let compressor = compression.map(|compression| Compressor::new(compression, pool));
        match Destination::open(output.shorten_lifetime(), limit, mode) {
            Ok(destination) => Ok(Self { name, destination, compressor, mode }),
            Err(source) => Err(Error::Output { name, source }),
        }
    }

    /// Opens it for appending, under the state whose lock is given.
    pub(crate) fn open_appended<'output: 'a>(
        output: Output<'output>,
        limit: PermissionLimit<'_>,
        lock: Option<&'a StateLock>,
        pool: &'a LazyThreadPool,
    ) -> Result<Self, Error> {
        let mut writer = Self::open(output, limit, WriteMode::Append, pool)?;
        if let Destination::Appended(file) = &mut writer.destination {
            file.lock = lock;
            // Even an empty compressed file needs a member, and any later one would be past the checkpoint.
            if let Some(compressor) = &mut writer.compressor {
                compressor.has_written = file.had_content;
                compressor
                    .finish(&mut file.file)
                    .map_err(|source| Error::Output { name: writer.name.clone(), source })?;
            }
        }
        Ok(writer)
    }

    pub(super) fn build_error(&self, source: io::Error) -> Error {
        Error::Output { name: self.name.clone(), source }
    }

    /// Whether it is a file that had content before this run.
    pub(crate) fn has_content(&self) -> bool {
        matches!(&self.destination, Destination::Appended(file) if file.had_content)
    }

    /// Narrows the mode of a file that is appended to.
    pub(super) fn limit_permissions(&self, limit: PermissionLimit<'_>) -> Result<(), Error> {
        let Destination::Appended(appended) = &self.destination else { return Ok(()) };
        limit.apply_to_existing(&appended.file).map_err(|source| self.build_error(source))
    }

    /// Writes all that it was given, also if that ends a compressed member early.
    pub(super) fn flush_members(&mut self) -> io::Result<()> {
        if let Some(compressor) = &mut self.compressor {
            compressor.write_pending(self.destination.as_writer())?;
        }
        self.flush()
    }

    /// Makes a file that is appended to under a state durable, and returns its end.
    pub(super) fn sync(&self, schema: OutputSchema) -> Result<Option<OutputPosition>, Error> {
        let Destination::Appended(AppendedFile { file, path, lock: Some(lock), .. }) = &self.destination else {
            return Ok(None);
        };
        lock.sync_output(file, path, schema).map(Some).map_err(|source| self.build_error(source))
    }

    /// Escapes control characters on a terminal.
    #[cfg(feature = "cli")]
    pub(crate) fn open_stdout() -> io::Result<Self> {
        let mode = WriteMode::Replace;
        let destination = Destination::open(Output::Stdout, PermissionLimit::default(), mode)?;
        Ok(Self { name: Output::Stdout.name(), destination, compressor: None, mode })
    }

    /// Whether a reader sees each block as soon as it is written.
    pub(super) fn is_unbuffered(&self) -> bool {
        matches!(self.destination, Destination::Direct(_)) && self.compressor.is_none()
    }

    /// Returns the file that is to be committed, if there is one.
    pub(super) fn finish(mut self) -> io::Result<Option<AtomicFile>> {
        if let Some(compressor) = &mut self.compressor {
            compressor.finish(self.destination.as_writer())?;
        }
        self.flush()?;
        let Destination::Atomic(mut file) = self.destination else { return Ok(None) };
        if self.mode == WriteMode::ReplaceDurably {
            file.make_durable()?;
        }
        Ok(Some(file))
    }
}

impl Write for OutputWriter<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        match &mut self.compressor {
            Some(compressor) => compressor.write(data, self.destination.as_writer()).map(|()| data.len()),
            None => self.destination.as_writer().write(data),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.destination.as_writer().flush()
    }
}
